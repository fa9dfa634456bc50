package bazel

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/frontend/bazel/bazelrc"
	"github.com/saggar-build/saggar/internal/frontend/bazel/installed"
)

// recorder is a set of tools that keeps what it is asked to spell, by output.
// The scripts in e2e run the real ones.
type recorder struct {
	driver.Driver
	tool     driver.Tool
	requests map[string]driver.SpellRequest
}

func (r *recorder) Choose(context.Context, driver.Role) (driver.Tool, driver.Driver, error) {
	return r.tool, r, nil
}

func (r *recorder) Spell(_ context.Context, req driver.SpellRequest) (driver.Spelling, error) {
	r.requests[strings.TrimPrefix(req.Output, "saggar-out/bin/")] = req
	return driver.Spelling{Commands: [][]string{{"tool", req.Output}}}, nil
}

// fixture is a workspace on disk.
type fixture struct {
	testing.TB
	Request
	*recorder
	printed bytes.Buffer
}

// newFixture writes the files of a txtar archive. Text before the first is the
// root's BUILD file.
func newFixture(t testing.TB, archive string) *fixture {
	f := &fixture{TB: t, recorder: &recorder{tool: driver.Tool{Family: "gcc", Target: "x86_64-linux-gnu"}}}
	f.Root, f.Messages, f.Tools = t.TempDir(), &f.printed, f.recorder
	f.Installed = &installed.Finder{Dir: f.Root}
	parsed := txtar.Parse([]byte(archive))
	f.write("BUILD", string(parsed.Comment))
	for _, file := range parsed.Files {
		// One header line may name several files.
		for name := range strings.SplitSeq(file.Name, ", ") {
			f.write(name, string(file.Data))
		}
	}
	return f
}

func (f *fixture) write(name, content string) {
	path := filepath.Join(f.Root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		f.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) try(patterns ...string) (*Result, error) {
	f.Patterns, f.requests = patterns, map[string]driver.SpellRequest{}
	return Load(f.Context(), f.Request)
}

func (f *fixture) load(patterns ...string) *Result {
	f.Helper()
	result, err := f.try(patterns...)
	if err != nil {
		f.Fatal(err)
	}
	return result
}

func (f *fixture) fails(pattern string, want ...string) {
	f.Helper()
	_, err := f.try(pattern)
	for _, part := range want {
		if err == nil || !strings.Contains(err.Error(), part) {
			f.Errorf("%s: the error lacks %q:\n%v", pattern, part, err)
		}
	}
}

func (f *fixture) same(got []string, want ...string) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.Errorf("(-want +got):\n%s", diff)
	}
}

func (f *fixture) outputs(pattern string) []string {
	f.Helper()
	return f.load(pattern).Targets[0].Outputs
}

func (f *fixture) labels(patterns ...string) []string {
	f.Helper()
	var labels []string
	for _, t := range f.load(patterns...).Targets {
		labels = append(labels, t.Label.String())
	}
	return labels
}

// leftOut has the names of each omission.
func (f *fixture) leftOut(pattern string) []string {
	f.Helper()
	var names []string
	for _, omission := range f.load(pattern).LeftOut {
		names = append(names, strings.Join(omission.Names, " "))
	}
	return names
}

// command is that of the step that makes a target's first file.
func (f *fixture) command(pattern string) string {
	f.Helper()
	result := f.load(pattern)
	id, _ := result.Graph.Lookup(result.Targets[0].Outputs[0])
	recipe, err := result.Graph.Recipes.Recipe(result.Graph.Producer(id))
	if err != nil {
		f.Fatal(err)
	}
	return recipe.Command
}

// script is the text that a genrule hands to bash.
func (f *fixture) script(pattern string) []string {
	f.Helper()
	chain, err := shell.Parse(f.command(pattern), f.Root, nil)
	if err != nil {
		f.Fatal(err)
	}
	return chain.Calls[0].Args[4:5]
}

// configure gives the workspace a .bazelrc, and reads it.
func (f *fixture) configure(text string) {
	f.Helper()
	f.write(".bazelrc", text)
	rc, err := bazelrc.Read(f.Root, []string{filepath.Join(f.Root, ".bazelrc")}, nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Defines, f.Overrides = nil, nil
	f.Configure(rc, "")
}

// libraries are those of a link, by base name, marked if whole or shared.
func (f *fixture) libraries(output string) []string {
	var names []string
	for _, library := range f.requests[output].Libraries {
		name := filepath.Base(library.Path)
		if library.WholeArchive {
			name += " whole"
		}
		if library.Shared {
			name += " shared"
		}
		names = append(names, name)
	}
	return names
}
