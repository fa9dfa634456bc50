// Package drivertest checks a driver against its contract, with the real tool.
//
// The author of a driver supplies small projects and the commands that build
// them. Every question is put twice, to the driver in process and to the same
// driver as a plugin, and the two answers must be equal.
//
//	func TestMain(m *testing.M) { drivertest.Main(m, mydriver.New()) }
//
//	func TestConformance(t *testing.T) {
//		drivertest.Run(t, drivertest.Suite{
//			Driver: mydriver.New(),
//			Samples: []drivertest.Sample{{
//				Name:  "compile",
//				Files: drivertest.Files{"a.c": `#include "a.h"`, "a.h": "int a;"},
//				Args:  []string{"cc", "-c", "a.c"},
//				Kind:  driver.Compile,
//			}},
//		})
//	}
package drivertest

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// Dir stands for the project's absolute folder in arguments, variables and the
// content of files.
const Dir = "{dir}"

// Suite is a driver and the evidence that it is right.
type Suite struct {
	Driver driver.Driver
	// Plugin is the path of the driver's plugin. If it is empty, the test
	// binary is the plugin, and its TestMain must call Main.
	Plugin string
	// Env holds NAME=value entries to add to the test's own environment, which
	// plays the caller's.
	Env []string

	Samples  []Sample
	Failures []Failure
	Recipes  []Recipe
}

const serveVariable = "SAGGAR_DRIVERTEST_SERVE"

// underMain guards against starting a test binary that would run its tests
// again, and so start another, where it should serve.
var underMain atomic.Bool

// Main is a TestMain. It runs the tests, or serves d when Run has started the
// test binary as a plugin.
func Main(m *testing.M, d driver.Driver) {
	if os.Getenv(serveVariable) != "" {
		driver.Serve(d)
		return
	}
	underMain.Store(true)
	m.Run()
}

// Run checks the suite's driver. Each case is a subtest, in a folder of its own.
func Run(t *testing.T, suite Suite) {
	t.Helper()
	if len(suite.Samples) == 0 {
		t.Fatal("the suite has no samples")
	}
	h := &host{
		driver: driverPair{local: suite.Driver, plugin: load(t, suite.Plugin)},
		env:    toolchain.Setenv(os.Environ(), append([]string{"LC_ALL=C"}, suite.Env...)...),
		tools:  map[string]driver.Tool{},
	}
	h.describe(t)
	t.Run("impostor", func(t *testing.T) { h.checkFakeTools(t, suite.Samples) })
	t.Run("find", h.checkFind)
	for _, sample := range suite.Samples {
		t.Run("sample/"+sample.Name, func(t *testing.T) { h.checkSample(t, sample) })
	}
	for _, failure := range suite.Failures {
		t.Run("failure/"+failure.Name, func(t *testing.T) { h.checkFailure(t, failure) })
	}
	for _, recipe := range suite.Recipes {
		t.Run("recipe/"+recipe.Name, func(t *testing.T) { h.checkRecipe(t, recipe) })
	}
}

func load(t *testing.T, program string) *driver.Plugin {
	t.Helper()
	var opts driver.LoadOptions
	if program == "" {
		if !underMain.Load() {
			t.Fatal("set Suite.Plugin, or call drivertest.Main from TestMain")
		}
		var err error
		program, err = os.Executable()
		must(t, err)
		opts.Env = []string{serveVariable + "=1"}
	}
	plugin, err := driver.Load(t.Context(), program, opts)
	must(t, err)
	t.Cleanup(func() { _ = plugin.Close() })
	return plugin
}

func (h *host) describe(t *testing.T) {
	t.Helper()
	describe := func(d driver.Driver, _ context.Context, _ struct{}) (driver.Info, error) {
		return d.Describe(t.Context())
	}
	var err error
	h.info, err = ask(t, h.driver, describe, struct{}{})
	must(t, err)
	if h.info.Name == "" || len(h.info.Programs) == 0 {
		t.Fatalf("Describe gave %+v, which lacks a name or programs", h.info)
	}
	for _, pattern := range h.info.Programs {
		if _, err := path.Match(pattern, ""); err != nil {
			t.Errorf("Describe gave the pattern %q: %v", pattern, err)
		}
	}
}

// checkFakeTools gives the name of each sample's tool to a program that is
// nothing like it.
func (h *host) checkFakeTools(t *testing.T, samples []Sample) {
	if runtime.GOOS == "windows" {
		t.Skip("the impostor is a shell script")
	}
	dir := t.TempDir()
	var names []string
	for _, sample := range samples {
		names = append(names, filepath.Base(sample.Args[0]))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		impostor := filepath.Join(dir, name)
		must(t, os.WriteFile(impostor, []byte("#!/bin/sh\necho hello\n"), 0o700))
		tool, err := ask(t, h.driver, driver.Driver.Identify, driver.IdentifyRequest{Path: impostor, Env: h.env})
		if !errors.Is(err, driver.ErrNotMine) && tool.Wrapper == "" {
			t.Errorf("Identify took a script that prints hello for %s: got %+v, %v; want ErrNotMine or a Wrapper", name, tool, err)
		}
	}
}

func (h *host) checkFind(t *testing.T) {
	candidates, err := ask(t, h.driver, optional(driver.Finder.Find), driver.FindRequest{Env: h.env})
	if errors.Is(err, driver.ErrUnsupported) {
		return
	}
	must(t, err)
	for _, candidate := range candidates {
		if candidate.Role == "" || candidate.Reason == "" || !isProgram(candidate.Path) {
			t.Errorf("Find gave %+v, want a role, a reason and the absolute path of a program", candidate)
		}
	}
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return filepath.IsAbs(path) && err == nil && !info.IsDir()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
