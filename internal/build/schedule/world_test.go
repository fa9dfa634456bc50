package schedule

import (
	"context"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/ninjalog"
)

// testStep is a step with one output. Its command joins what its inputs hold.
type testStep struct {
	output            string
	inputs, orderOnly []string
	graph.Traits
	// constant steps write the same whatever they read.
	constant bool
	// run replaces the command.
	run func(ctx context.Context) Result
	// runIn precedes it. It may lend its job, and so checks the limit itself.
	runIn func(ctx context.Context, slot *Slot)
}

// world builds steps in the current folder. It is their runner, their tracker
// and their observer, and fails the test when the scheduler breaks a rule.
type world struct {
	t      rapid.TB
	steps  []testStep
	pools  []graph.Pool
	limits Limits
	// stale is the tracker's answer for an output.
	stale    func(output string) string
	switches Switches

	mu       sync.Mutex
	graph    *graph.Graph
	running  []*Job
	ran      []string
	reasons  map[string]string
	finished []string
	warnings []string
	progress Progress
	clock    time.Time
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// write gives each change a later time than the last, and than the clock that the
// scheduler reads, so no test has to wait for that to tick.
func (w *world) write(path, content string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.clock.IsZero() {
		w.clock = time.Now().Add(time.Hour)
	}
	w.clock = w.clock.Add(time.Second)
	if os.WriteFile(path, []byte(content), 0o666) != nil || os.Chtimes(path, w.clock, w.clock) != nil {
		w.t.Errorf("cannot write %s", path)
	}
}

func content(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func (w *world) load() *graph.Graph {
	g := graph.New()
	g.Recipes, g.Pools = w, append(g.Pools, w.pools...)
	intern := func(paths ...string) (ids []graph.FileID) {
		for _, path := range paths {
			ids = append(ids, g.Intern(path))
		}
		return ids
	}
	for _, step := range w.steps {
		// A generator's log entry has its output's time, which write controls.
		step.Dyndep, step.Generator = graph.NoFile, true
		_, err := g.AddStep(graph.Spec{
			Traits:          step.Traits,
			Outputs:         intern(step.output),
			Inputs:          intern(step.inputs...),
			OrderOnlyInputs: intern(step.orderOnly...),
		})
		w.check(err)
	}
	return g
}

func (w *world) build(ctx context.Context, targets ...string) error {
	g := w.load()
	w.graph, w.ran, w.finished, w.reasons, w.progress = g, nil, nil, map[string]string{}, Progress{}
	ids, err := g.Targets(targets)
	w.check(err)
	options := Options{Graph: g, Declared: g.NumFiles(), Runner: w, Tracker: tracker{w}, Observer: w, Begin: time.Now(), Switches: w.switches}
	w.warnings, options.Warn = nil, func(message string) { w.warnings = append(w.warnings, message) }
	options.Journal = ninjalog.Open(g, ninjalog.Options{})
	defer options.Journal.Close()
	s := New(options)
	if err := s.Add(ctx, ids...); err != nil || s.UpToDate() {
		return err
	}
	return s.Run(ctx, w.limits)
}

// expect builds, and checks which steps started, in order.
func (w *world) expect(want string) {
	w.t.Helper()
	w.check(w.build(context.Background()))
	if got := strings.Join(w.ran, " "); got != want {
		w.t.Fatalf("ran %q, want %q", got, want)
	}
}

func (w *world) Recipe(id graph.StepID) (graph.Recipe, error) {
	return graph.Recipe{Command: w.steps[id].output}, nil
}

func (w *world) result(step *testStep) string {
	text := step.output + "("
	for _, input := range step.inputs {
		if !step.constant {
			text += content(input)
		}
	}
	return text[:min(len(text), 4096)] + ")"
}

func (w *world) Run(ctx context.Context, job *Job) Result {
	step := &w.steps[job.Step]
	if step.runIn != nil {
		step.runIn(ctx, job.Slot)
	}
	if step.run != nil {
		return step.run(ctx)
	}
	if text := w.result(step); !step.Restat || content(step.output) != text {
		w.write(step.output, text)
	}
	return Result{}
}

func (w *world) Started(event *Event) {
	job := event.Job
	if job.Reason == "" || slices.Contains(w.ran, job.Outputs[0]) {
		w.t.Errorf("%s starts with reason %q after %q", job.Outputs[0], job.Reason, w.ran)
	}
	inPool := 1
	for _, other := range w.running {
		if other.Traits.Pool == job.Traits.Pool {
			inPool++
		}
	}
	if depth := w.graph.Pools[job.Traits.Pool].Depth; depth > 0 && inPool > depth {
		w.t.Errorf("%d steps run in a pool of %d", inPool, depth)
	}
	w.running = append(w.running, job)
	if w.limits.Jobs > 0 && len(w.running) > w.limits.Jobs && !w.switches.DryRun && w.steps[job.Step].runIn == nil {
		w.t.Errorf("%d steps run under a limit of %d", len(w.running), w.limits.Jobs)
	}
	w.ran = append(w.ran, job.Outputs[0])
	w.reasons[job.Outputs[0]] = job.Reason
}

func (w *world) Finished(event *Event) {
	w.running = slices.DeleteFunc(w.running, func(job *Job) bool { return job == event.Job })
	for _, started := range w.ran {
		id, _ := w.graph.Lookup(started)
		if step := w.steps[w.graph.Producer(id)]; slices.Contains(slices.Concat(step.inputs, step.orderOnly), event.Job.Outputs[0]) {
			w.t.Errorf("%s started before %s had finished", started, event.Job.Outputs[0])
		}
	}
}

func (w *world) Waits(*Job, bool) {}

func (w *world) Ended(progress Progress) { w.progress, w.running = progress, nil }

type tracker struct{ *world }

func (t tracker) Stale(id graph.StepID) string {
	if t.steps[id].Phony {
		t.t.Errorf("asked about the phony %s", t.steps[id].output)
	}
	if t.stale == nil {
		return ""
	}
	return t.stale(t.steps[id].output)
}

func (tracker) Seen() iter.Seq2[graph.FileID, time.Time] {
	return func(func(graph.FileID, time.Time) bool) {}
}

func (t tracker) Finished(id graph.StepID) bool {
	t.finished = append(t.finished, t.steps[id].output)
	return false
}
