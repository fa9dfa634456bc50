// Package gcc is the driver for gcc, clang and the archivers that go with them.
package gcc

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/include"
)

const driverName = "gcc"

// The values of Tool.Family.
const (
	familyGCC    = "gcc"
	familyClang  = "clang"
	familyAr     = "ar"
	familyRanlib = "ranlib"
)

// The keys of Tool.Details.
const (
	// detailProgramDirs lists the folders that a compiler searches for its
	// sub-programs before PATH.
	detailProgramDirs = "program-dirs"
	// detailLinkerLists is set if the default linker can list its inputs.
	detailLinkerLists = "linker-lists-inputs"
	// detailDeterministic is "default" or "optional" for an archiver that can
	// leave out times and owners.
	detailDeterministic = "deterministic"
)

type gccDriver struct {
	scanner include.Scanner
	// answers holds what probes have found, and asking merges the probes that
	// parallel steps start together.
	answers sync.Map
	asking  singleflight.Group
}

// New returns the driver. It has every optional capability but driver.Checker.
func New() driver.Driver { return &gccDriver{} }

// Describe implements driver.Driver.
func (*gccDriver) Describe(context.Context) (driver.Info, error) {
	info := driver.Info{Name: driverName, Revision: 1, Programs: []string{"mpicc", "mpicxx", "mpic++"}}
	for _, name := range []string{"gcc", "g++", "cc", "c++", "clang", "clang++", "ar", "ranlib"} {
		info.Programs = append(info.Programs, name, "*-"+name, name+"-[0-9]*", "*-"+name+"-[0-9]*")
	}
	return info, nil
}

// remember returns the answer to a question, and asks only the first time that
// it gets one.
func remember[T any](d *gccDriver, question []string, ask func() (T, error)) (T, error) {
	key := strings.Join(question, "\x00")
	if answer, ok := d.answers.Load(key); ok {
		return answer.(T), nil
	}
	answer, err, _ := d.asking.Do(key, func() (any, error) {
		answer, err := ask()
		if err == nil {
			d.answers.Store(key, answer)
		}
		return answer, err
	})
	return answer.(T), err
}

// probe asks a compiler about itself. state is whatever else the answer depends
// on, besides the tool, the folder and the keyed variables.
func (d *gccDriver) probe(ctx context.Context, tool driver.Tool, cmd driver.Command, state string, args ...string) (string, error) {
	question := slices.Concat([]string{tool.Path, tool.Report, cmd.Dir, state}, args, toolchain.Select(cmd.Env, tool.Variables.Keyed))
	return remember(d, question, func() (string, error) {
		output, err := toolchain.Probe(ctx, cmd.Dir, cmd.Env, slices.Concat([]string{tool.Path}, args)...)
		return strings.ReplaceAll(string(output), "\r\n", "\n"), err
	})
}

func isArchiver(tool driver.Tool) bool {
	return tool.Family == familyAr || tool.Family == familyRanlib
}

func majorVersion(tool driver.Tool) int {
	major, _, _ := strings.Cut(tool.Version, ".")
	number, _ := strconv.Atoi(major)
	return number
}

// atLeast reports whether a compiler is the given release of its family, or a
// later one.
func atLeast(tool driver.Tool, gcc, clang int) bool {
	if tool.Family == familyClang {
		return majorVersion(tool) >= clang
	}
	return majorVersion(tool) >= gcc
}

func targetsApple(tool driver.Tool) bool {
	return containsAny(tool.Target, "apple", "darwin")
}

func targetsWindows(tool driver.Tool) bool {
	return containsAny(tool.Target, "mingw", "windows", "cygwin", "msys")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// unique drops repeats, and keeps the order.
func unique[T comparable](list []T) []T {
	seen := make(map[T]bool, len(list))
	return slices.DeleteFunc(list, func(item T) bool {
		repeat := seen[item]
		seen[item] = true
		return repeat
	})
}
