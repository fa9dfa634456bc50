package schedule

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/ninjalog"
	"github.com/saggar-build/saggar/internal/exec/action"
)

// step reads "output: inputs || order-only inputs".
func step(line string) testStep {
	output, rest, _ := strings.Cut(line, ":")
	inputs, orderOnly, _ := strings.Cut(rest, "||")
	return testStep{output: output, inputs: strings.Fields(inputs), orderOnly: strings.Fields(orderOnly)}
}

func newWorld(t *testing.T, lines ...string) *world {
	t.Chdir(t.TempDir())
	w := &world{t: t, limits: Limits{Jobs: 1, Failures: 1}}
	for _, line := range lines {
		w.steps = append(w.steps, step(line))
	}
	w.write("src", "1")
	return w
}

func drawSteps(t *rapid.T, sources []string) []testStep {
	var steps []testStep
	files := slices.Clone(sources)
	for i := range rapid.IntRange(1, 10).Draw(t, "steps") {
		steps = append(steps, testStep{
			output:    "o" + strconv.Itoa(i),
			inputs:    rapid.SliceOfN(rapid.SampledFrom(files), 0, 3).Draw(t, "inputs"),
			orderOnly: rapid.SliceOfN(rapid.SampledFrom(files), 0, 1).Draw(t, "order-only"),
			constant:  rapid.Bool().Draw(t, "constant"),
			Traits:    graph.Traits{Pool: graph.PoolID(rapid.IntRange(0, 2).Draw(t, "pool"))},
		})
		files = append(files, steps[i].output)
	}
	return rapid.Permutation(steps).Draw(t, "order")
}

// Whatever is edited or called stale, a build runs exactly the steps downstream of
// it, within the limits, and leaves every output right.
func TestIncrementalBuilds(t *testing.T) {
	t.Chdir(t.TempDir())
	sources := []string{"s0", "s1", "s2"}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{t: t, steps: drawSteps(t, sources), pools: []graph.Pool{{Name: "two", Depth: 2}}}
		w.limits.Jobs = rapid.IntRange(0, 3).Draw(t, "jobs")
		for _, source := range sources {
			w.write(source, source)
		}
		for _, step := range w.steps {
			_ = os.Remove(step.output)
		}
		w.check(w.build(context.Background()))
		for round := range 3 {
			edited := rapid.SampledFrom(sources).Draw(t, "edited")
			stale := rapid.SampledFrom(w.steps).Draw(t, "stale")
			w.write(edited, strconv.Itoa(round))
			w.stale = func(output string) string {
				if output == stale.output {
					return "it is stale"
				}
				return ""
			}
			changed := []string{edited, stale.output}
			for range w.steps {
				for _, step := range w.steps {
					if !slices.Contains(changed, step.output) && slices.ContainsFunc(step.inputs, func(input string) bool { return slices.Contains(changed, input) }) {
						changed = append(changed, step.output)
					}
				}
			}
			w.check(w.build(context.Background()))
			want := slices.Sorted(slices.Values(changed[1:]))
			if slices.Sort(w.ran); !slices.Equal(w.ran, want) || w.progress.Total != len(want) || w.progress.Finished != len(want) {
				t.Fatalf("ran %q with %+v, want %q", w.ran, w.progress, want)
			}
			for _, step := range w.steps {
				if got, want := content(step.output), w.result(&step); got != want {
					t.Fatalf("%s holds %q, want %q", step.output, got, want)
				}
			}
			w.stale = nil
			w.expect("")
		}
	})
}

func TestRestatPrunesDependentsUnlessStale(t *testing.T) {
	w := newWorld(t, "gen: src", "a: gen", "b: a", "c: gen")
	w.steps[0].Restat, w.steps[0].constant = true, true
	w.expect("gen a b c")
	w.write("src", "2")
	w.expect("gen")
	if w.progress.Total != 1 {
		t.Errorf("the total is %d", w.progress.Total)
	}
	w.stale = func(output string) string { return map[string]string{"a": "its tool changed"}[output] }
	w.expect("gen a b")
	if w.reasons["a"] != "its tool changed" {
		t.Errorf("the reason is %q", w.reasons["a"])
	}
}

func TestStepTurnsStaleAfterOrderOnlyInput(t *testing.T) {
	w := newWorld(t, "header: src", "headers: header", "object: || headers", "program: object", "later: || object")
	w.steps[1].Phony = true
	w.expect("header object program later")
	w.stale = func(output string) string {
		if output == "object" && slices.Contains(w.finished, "header") {
			return "header changed"
		}
		return ""
	}
	w.write("src", "2")
	w.expect("header object program")
	if w.reasons["object"] != "header changed" || w.reasons["program"] != "object is dirty" || w.progress.Total != 3 {
		t.Errorf("reasons are %q, and the total %d", w.reasons, w.progress.Total)
	}
}

func TestLongestPathGoesFirst(t *testing.T) {
	newWorld(t, "short:", "a:", "b: a", "c: b").expect("a b short c")
}

func TestSlowestStepGoesFirstOnceKnown(t *testing.T) {
	w := newWorld(t, "a:", "b: a", "slow:")
	w.limits.Jobs = 2
	w.check(os.WriteFile(".ninja_log", []byte("# ninja log v7\n0\t10\t1\ta\t0\n0\t10\t1\tb\t0\n0\t900\t1\tslow\t0\n"), 0o666))
	w.expect("slow a b")
}

func TestGraphErrors(t *testing.T) {
	for want, lines := range map[string][]string{
		"dependency cycle: b -> c -> b":                            {"a: b", "b: src c", "c: || b"},
		"'x', needed by 'a', missing and no known rule to make it": {"a: x b", "b: y"},
		"'y', needed by 'b', missing and no known rule to make it": {"a: b x", "b: || y"},
		"dependency cycle: a -> a":                                 {"a: a"},
		"'a' missing and no known rule to make it":                 {"b: a"},
	} {
		if err := newWorld(t, lines...).build(t.Context(), "a"); err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %s", lines, err, want)
		}
	}
}

func TestFailureLimit(t *testing.T) {
	for allowed, want := range map[int]string{
		1: "[a] subcommand failed 3",
		2: "[a b] subcommands failed 4",
		0: "[a b c] cannot make progress due to previous errors 4",
	} {
		w := newWorld(t, "a:", "b:", "c:", "d: a b c")
		w.limits.Failures = allowed
		w.steps[0].run = func(context.Context) Result { return Result{ExitCode: 3} }
		w.steps[1].run = func(context.Context) Result { return Result{ExitCode: 4} }
		var stopped *StoppedError
		if err := w.build(t.Context()); !errors.As(err, &stopped) {
			t.Fatalf("got %v", err)
		}
		if got := fmt.Sprint(w.ran, " ", stopped, " ", stopped.ExitCode); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestInterruptRemovesOnlyTouchedOutputs(t *testing.T) {
	w := newWorld(t, "touched: src", "untouched: src")
	w.expect("touched untouched")
	w.write("src", "2")
	ctx, cancel := context.WithCancel(t.Context())
	written := make(chan struct{})
	w.limits.Jobs = 2
	w.steps[0].run = func(ctx context.Context) Result {
		close(written)
		<-ctx.Done()
		w.write("touched", "half")
		return Result{}
	}
	w.steps[1].run = func(context.Context) Result {
		<-written
		cancel()
		return Result{Interrupted: true}
	}
	var stopped *StoppedError
	if err := w.build(ctx); !errors.As(err, &stopped) || stopped.ExitCode != ExitInterrupted {
		t.Fatalf("got %v", err)
	}
	if content("touched") != "" || content("untouched") != "untouched(1)" {
		t.Errorf("outputs hold %q and %q", content("touched"), content("untouched"))
	}
}

func TestInterruptEndsTheScan(t *testing.T) {
	w := newWorld(t, "a:", "b:")
	w.expect("a b")
	ctx, cancel := context.WithCancel(t.Context())
	w.stale = func(string) string {
		cancel()
		return ""
	}
	if err := w.build(ctx); !errors.Is(err, ErrInterrupted) {
		t.Errorf("got %v", err)
	}
}

type tokens struct{ free atomic.Int32 }

func (t *tokens) Release()         { t.free.Add(1) }
func (t *tokens) TryAcquire() bool { return t.free.CompareAndSwap(1, 0) }

func TestTokenIsTakenWhenItComesFree(t *testing.T) {
	w := newWorld(t, "a:", "b:")
	supply, both := new(tokens), make(chan struct{})
	w.limits = Limits{Tokens: supply}
	w.steps[0].run = func(context.Context) Result {
		time.Sleep(tokenRetry)
		supply.Release()
		<-both
		return Result{}
	}
	w.steps[1].run = func(context.Context) Result {
		defer close(both)
		return Result{ExitCode: int(supply.free.Load())}
	}
	w.expect("a b")
	if supply.free.Load() != 1 {
		t.Error("the token was not given back")
	}
}

func TestDryRunTouchesNothing(t *testing.T) {
	w := newWorld(t, "dir/a: src", "b: dir/a")
	w.switches.DryRun = true
	w.expect("dir/a b")
	if entries, _ := os.ReadDir("."); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func chainOf(w *world, length int) {
	for i := range length {
		w.steps = append(w.steps, testStep{output: "p" + strconv.Itoa(i+1), inputs: []string{"p" + strconv.Itoa(i)}, Traits: graph.Traits{Phony: true}})
	}
}

func TestDeepChain(t *testing.T) {
	w := newWorld(t, "p0: src", "top: p100000")
	w.steps[0].Restat, w.steps[0].constant = true, true
	chainOf(w, 100_000)
	w.expect("p0 top")
	w.write("src", "2")
	w.expect("p0")
}

func TestScanAllocatesOnlyToStat(t *testing.T) {
	const steps = 2000
	w := newWorld(t, "p0: src")
	chainOf(w, steps)
	w.expect("p0")
	g := w.load()
	options := Options{Graph: g, Journal: ninjalog.Open(g, ninjalog.Options{})}
	// The system call wants its own copy of each path.
	if allocations := testing.AllocsPerRun(1, func() { w.check(New(options).Add(t.Context(), g.Roots()...)) }); allocations > steps+200 {
		t.Errorf("%v allocations for %d steps", allocations, steps)
	}
}

func TestSplitIncludes(t *testing.T) {
	includes, rest, err := SplitIncludes(action.NewOutput([]byte(
		"main.CPP\r\nN: ./b.h\r\nN:   a.h\rN: b.h\nN: /Program Files/x.h\n\nin main.cpp\nlast")), "N: ")
	text, _ := rest.Bytes()
	if err != nil || !slices.Equal(includes, []string{"a.h", "b.h"}) || string(text) != "\nin main.cpp\nlast\n" {
		t.Errorf("got %q, %q, %v", includes, text, err)
	}
}

func TestFraction(t *testing.T) {
	// One step took 1 s, one took 3 s last time, and two are taken to be average.
	p := Progress{Total: 4, Finished: 1, spent: time.Second, history: stepTimes{1, 3 * time.Second}, ahead: stepTimes{1, 3 * time.Second}}
	if got := p.Fraction(); got != 0.125 {
		t.Errorf("got %v", got)
	}
	p.Elapsed, p.spent = time.Minute, time.Minute
	if got := p.Fraction(); got != 0.25 {
		t.Errorf("with a misleading history, got %v", got)
	}
}
