package schedule

import (
	"context"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/ninjalog"
)

// storeDeps has the log say, as if it were current, what an output's step read.
func (w *world) storeDeps(output string, inputs ...string) {
	g := w.load()
	logs := ninjalog.Open(g, ninjalog.Options{})
	defer logs.Close()
	deps := ninjalog.Deps{ModTime: math.MaxInt64}
	for _, input := range inputs {
		deps.Inputs = append(deps.Inputs, g.Intern(input))
	}
	w.check(logs.RecordDeps(g.Intern(output), deps))
}

func (w *world) useDepsLog() {
	for i := range w.steps {
		w.steps[i].Deps = graph.MSVCDeps
	}
}

func TestOnlyTheStepWithBadDepsIsBlamed(t *testing.T) {
	w := newWorld(t, "a:", "b: a", "c:", "d: b c")
	w.useDepsLog()
	w.expect("a b c d")
	w.storeDeps("c", "a")
	w.storeDeps("a", "src", "b")
	w.check(w.build(t.Context(), "a"))
	want := []string{"dropping the stored deps of 'a': dependency cycle: a -> b -> a"}
	if !slices.Equal(w.ran, []string{"a"}) || !slices.Equal(w.warnings, want) {
		t.Errorf("ran %q with warnings %q", w.ran, w.warnings)
	}
	w.expect("b c d")
}

func TestStoredDepsDoNotHideADeclaredCycle(t *testing.T) {
	w := newWorld(t, "a:", "b: c", "c: b", "all: a b")
	w.useDepsLog()
	w.storeDeps("a", "b")
	if err := w.build(t.Context(), "all"); err == nil || err.Error() != "dependency cycle: b -> c -> b" {
		t.Errorf("got %v", err)
	}
}

// Whichever files the log names, a build ends with every output right, and the
// next has nothing to complain of.
func TestAnyStoredDepsBuild(t *testing.T) {
	t.Chdir(t.TempDir())
	sources := []string{"s0", "s1"}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{t: t, steps: drawSteps(t, sources), pools: []graph.Pool{{Depth: 1}}, limits: Limits{Jobs: 2, Failures: 1}}
		_, _ = os.Remove(".ninja_log"), os.Remove(".ninja_deps")
		w.useDepsLog()
		for _, source := range sources {
			w.write(source, "1")
		}
		steps := map[string]*testStep{}
		for i := range w.steps {
			steps[w.steps[i].output] = &w.steps[i]
		}
		outputs := slices.Sorted(maps.Keys(steps))
		w.check(w.build(context.Background(), outputs...))

		names := slices.Concat(outputs, sources, []string{"gone", strings.Repeat("too long", 100)})
		for _, output := range outputs {
			w.storeDeps(output, rapid.SliceOfN(rapid.SampledFrom(names), 0, 3).Draw(t, "deps")...)
		}
		w.write(rapid.SampledFrom(sources).Draw(t, "edited"), "2")
		targets := rapid.Permutation(outputs).Draw(t, "targets")
		w.check(w.build(context.Background(), targets...))
		for output, step := range steps {
			if got, want := content(output), w.result(step); got != want {
				t.Fatalf("%s is %q, want %q", output, got, want)
			}
		}
		if len(w.warnings) > len(outputs) {
			t.Fatalf("a step was blamed twice: %q", w.warnings)
		}
		w.check(w.build(context.Background(), targets...))
		if len(w.warnings) > 0 {
			t.Fatalf("still %q", w.warnings)
		}
	})
}
