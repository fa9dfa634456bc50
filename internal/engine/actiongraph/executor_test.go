package actiongraph

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/engine/solve"
)

// The model is the actions run in order, up to the first that fails.
func TestAGraphEndsAsItsActionsWouldInOrder(t *testing.T) {
	w := newWorld(t)
	rapid.Check(t, func(t *rapid.T) {
		w.jobs, w.memory = rapid.IntRange(1, 4).Draw(t, "jobs"), rapid.IntRange(1, 4).Draw(t, "memory")
		var actions []driver.GraphAction
		var names []string
		made, wantPrinted, wantCode := map[string]string{}, "", 0
		for i := range rapid.IntRange(1, 6).Draw(t, "actions") {
			name, code := fmt.Sprint("a", i), rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 0, 2, 3}).Draw(t, "exit code")
			inputs := slices.DeleteFunc(slices.Clone(names), func(string) bool { return rapid.Bool().Draw(t, "independent") })
			a := joining(name, code, inputs...)
			made[name] = name + "("
			for _, input := range inputs {
				made[name] += made[input]
			}
			made[name] += ")"
			if a.Cached = rapid.Bool().Draw(t, "cached"); len(inputs) > 0 && rapid.Bool().Draw(t, "early") {
				a = withGuess(a, rapid.SampledFrom([]string{made[inputs[0]], "wrong"}).Draw(t, "guess"))
			}
			if actions, names = append(actions, a), append(names, name); wantCode == 0 {
				wantPrinted, wantCode = wantPrinted+name+"\n", code
			}
		}
		last := names[len(names)-1]
		run, err := w.run(context.Background(), append(actions, w.writingOut(last))...)
		if err != nil {
			t.Fatal(err)
		}
		want := ""
		if wantCode == 0 {
			want, wantPrinted = "out("+made[last]+")", wantPrinted+"out\n"
		}
		got, _ := os.ReadFile(filepath.Join(w.dir, "out"))
		if printed, _ := run.Output.Bytes(); string(got) != want || string(printed) != wantPrinted || run.ExitCode != wantCode {
			t.Fatalf("it wrote %q, printed %q and exited %d; want %q, %q and %d", got, printed, run.ExitCode, want, wantPrinted, wantCode)
		}
	})
}

// meet returns a hook that lets none of some actions end until all have started.
func meet(names ...string) func(context.Context, string) {
	var started sync.WaitGroup
	started.Add(len(names))
	return func(_ context.Context, name string) {
		if slices.Contains(names, name) {
			started.Done()
			started.Wait()
		}
	}
}

func TestIndependentActionsRunSideBySideWithTheirOwnMemory(t *testing.T) {
	w := newWorld(t)
	w.jobs, w.memory, w.during = 3, 3, meet("a", "b", "early c")
	a, c := joining("a", 0), withGuess(joining("c", 0, "a"), "a()")
	a.Memory = 7
	w.expect("a: ran, b: ran, c: ran, out: ran", a, joining("b", 0), c, w.writingOut("c"))
	if want := (solve.Request{Name: "out (a)", Rule: "cc a", PartOf: "out", Estimate: 7}); !slices.ContainsFunc(w.requests, func(r solve.Request) bool { return fmt.Sprint(r) == fmt.Sprint(want) }) {
		t.Errorf("the requests are %+v", w.requests)
	}
}

func TestOneJobWastesNoTimeOnAGuess(t *testing.T) {
	w := newWorld(t)
	w.expect("a: ran, c: ran, out: ran", joining("a", 0), withGuess(joining("c", 0, "a"), "wrong"), w.writingOut("c"))
}

// hang returns a hook by which the second action starts before the first ends, and
// then runs until it is stopped.
func hang(first, second string) func(context.Context, string) {
	both := meet(first, second)
	return func(ctx context.Context, name string) {
		if both(ctx, name); name == second {
			<-ctx.Done()
		}
	}
}

func TestAWrongGuessIsStopped(t *testing.T) {
	w := newWorld(t)
	w.jobs, w.memory, w.during = 2, 2, hang("a", "early c")
	w.expect("a: ran, c: ran, out: ran", joining("a", 0), withGuess(joining("c", 0, "a"), "wrong"), w.writingOut("c"))
}

func TestAFailureStopsTheActionsAfterIt(t *testing.T) {
	w := newWorld(t)
	w.jobs, w.memory, w.during = 2, 2, hang("a", "b")
	w.expect("a: failed", joining("a", 1), joining("b", 0), w.writingOut("b"))
}

func TestWhatAnInterruptedStepFinishedIsKept(t *testing.T) {
	w := newWorld(t)
	ctx, interrupt := context.WithCancel(t.Context())
	w.during = func(_ context.Context, name string) {
		if name == "b" {
			interrupt()
		}
	}
	actions := []driver.GraphAction{joining("a", 0), joining("b", 0, "a"), w.writingOut("b")}
	actions[0].Cached, actions[1].Cached = true, true
	if _, err := w.run(ctx, actions...); err == nil {
		t.Fatal("it went on")
	}
	w.during = nil
	w.expect("a: cached, b: ran, out: ran", actions...)
}

func TestOnlyTheNamedInputsAreKeyed(t *testing.T) {
	w := newWorld(t)
	c := joining("c", 0, "a", "b")
	c.Cached, c.KeyedBy = true, c.Inputs[:1]
	w.expect("a: ran, b: ran, c: ran, out: ran", joining("a", 0), joining("b", 0), c, w.writingOut("c"))
	w.expect("a: ran, b: ran, c: cached, out: ran", joining("a", 0), joining("b", 0, "a"), c, w.writingOut("c"))
	w.expect("a: ran, b: ran, c: ran, out: ran", joining("b", 0), joining("a", 0, "b"), c, w.writingOut("c"))
}

func TestAWrongGraphIsDeclined(t *testing.T) {
	w := newWorld(t)
	undeclared, internal, prints := joining("b", 0, "a"), joining("b", 1), joining("b", 0)
	undeclared.Inputs, internal.Internal, prints.Unexpected = nil, true, "b"
	for name, b := range map[string]driver.GraphAction{
		"an undeclared input": undeclared, "an input that nothing writes": joining("b", 0, "none"), "an internal failure": internal, "a message": prints,
	} {
		_, err := w.run(t.Context(), joining("a", 0), b, w.writingOut("b"))
		if _, declined := errors.AsType[*solve.Declined](err); !declined {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

// expect checks the results of a run, in the order of their names.
func (w *world) expect(want string, actions ...driver.GraphAction) {
	w.t.Helper()
	_, err := w.run(w.t.Context(), actions...)
	var got []string
	for _, report := range w.reports {
		got = append(got, report.Name+": "+string(report.Result))
	}
	if slices.Sort(got); err != nil || strings.Join(got, ", ") != want {
		w.t.Fatalf("got %q, %v; want %s", got, err, want)
	}
}
