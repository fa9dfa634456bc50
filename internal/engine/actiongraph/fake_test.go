package actiongraph

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/internal/engine/actionlock"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/registry"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/engine/resultcache"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
	"github.com/saggar-build/saggar/internal/store/cache"
)

// world is a step, and a machine whose commands only join files. It has so many jobs,
// and memory for so many commands.
type world struct {
	t       *testing.T
	dir     string
	node    *plan.Node
	results *resultcache.Cache

	jobs, memory int
	// during, if set, is called in the middle of each command.
	during func(ctx context.Context, name string)

	mu       sync.Mutex
	requests []solve.Request
	reports  []solve.Report
}

func newWorld(t *testing.T) *world {
	store, reader := cache.Open(t.TempDir()), files.NewReader(nil)
	w := &world{t: t, dir: testtool.Must(filepath.EvalSymlinks(t.TempDir())), results: &resultcache.Cache{Store: store}, jobs: 1, memory: 1}
	settings := config.Settings{Cache: true, Observe: true, Hermetic: config.HermeticOn}
	drivers := registry.New(settings, store, reader)
	t.Cleanup(drivers.Close)
	planner := &plan.Planner{
		Settings: settings, Env: []string{"PATH=/usr/bin:/bin"}, Dir: w.dir, Drivers: drivers, Memo: store, Reader: reader,
		Features: func() sandbox.Features { return sandbox.Features{} }, Notify: func(string) {},
		Roots: func() relocate.Mapping { return nil },
	}
	// A step needs a tool, but the graphs never run it.
	step := testtool.Must(planner.Recognize(t.Context(), &plan.Invocation{Command: testtool.Need(t, "ar") + " rcs out", Rule: "cc", Outputs: []string{"out"}}))
	w.node = testtool.Must(step.Plan(t.Context()))
	return w
}

func (w *world) run(ctx context.Context, actions ...driver.GraphAction) (*footprint.Run, error) {
	_ = os.Remove(filepath.Join(w.dir, "out"))
	own := &slot{world: w, jobs: make(chan bool, w.jobs), memory: make(chan bool, w.memory), holds: true}
	own.jobs <- true
	solver := &solve.Solver{Claims: actionlock.Open(""), Resources: own, Notify: func(string) {}}
	e := &Executor{
		Solver: solver, Results: w.results, Processes: w, Tracker: new(footprint.Tracker), Entry: w.results.Open(w.node, nil), graph: driver.Graph{Actions: actions},
	}
	run, err := e.Run(ctx, w.node, nil)
	if own.Yield(ctx); len(own.jobs)+len(own.memory) > 0 {
		w.t.Errorf("%d jobs and %d shares of memory were not given back", len(own.jobs), len(own.memory))
	}
	w.reports = solver.Reports
	return run, err
}

// joining returns an action that prints its name, and writes that and its inputs to a file of that name.
func joining(name string, exitCode int, inputs ...string) driver.GraphAction {
	a := driver.GraphAction{Name: name, Outputs: []driver.Output{{Path: driver.Scratch + "/" + name}}, IgnoresClock: true}
	for _, input := range inputs {
		a.Inputs = append(a.Inputs, driver.Scratch+"/"+input)
	}
	a.Args = append([]string{"true", name, strconv.Itoa(exitCode), a.Outputs[0].Path}, a.Inputs...)
	return a
}

// withGuess lets an action start early, taking its first input to hold a text.
func withGuess(a driver.GraphAction, text string) driver.GraphAction {
	a.Early = &driver.Early{Args: slices.Clone(a.Args), Input: a.Inputs[0], Guess: a.Outputs[0].Path + ".guess"}
	a.Early.Args[4] = "guess " + text
	return a
}

func (w *world) writingOut(input string) driver.GraphAction {
	a := joining("out", 0, input)
	a.Args[3] = filepath.Join(w.dir, "out")
	a.Outputs[0].Path = a.Args[3]
	return a
}

func (w *world) Execute(ctx context.Context, a *action.Action) (_ *action.Outcome, err error) {
	args := a.Commands[0].Args
	name, output, text := args[1], args[3], args[1]+"("
	outcome := &action.Outcome{
		Ran: 1, Observed: true, ExitCode: testtool.Must(strconv.Atoi(args[2])), Output: action.NewOutput([]byte(name + "\n")),
		Accesses: []action.Access{{Path: output, Use: action.Written}},
	}
	for _, input := range args[4:] {
		guess, guesses := strings.CutPrefix(input, "guess ")
		if guesses {
			name, text, err = "early "+name, text+guess, os.WriteFile(output+".guess", []byte(guess), 0o666)
			continue
		}
		content, missing := os.ReadFile(input)
		text, outcome.Accesses = text+string(content), append(outcome.Accesses, action.Access{Path: input, Use: action.Read, Found: missing == nil})
	}
	if w.during != nil {
		w.during(ctx, name)
	}
	return outcome, errors.Join(err, ctx.Err(), os.WriteFile(output, []byte(text+")"), 0o666))
}

// slot is one goroutine's solve.Resources.
type slot struct {
	solve.Unlimited
	world        *world
	jobs, memory chan bool
	holds        bool
}

func take(ctx context.Context, from chan bool) error {
	select {
	case from <- true:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *slot) Fork(ctx context.Context) (solve.Resources, func(), error) {
	fork := &slot{world: s.world, jobs: s.jobs, memory: s.memory, holds: true}
	return fork, func() { fork.Yield(ctx) }, take(ctx, s.jobs)
}

func (s *slot) Yield(context.Context) {
	if s.holds {
		<-s.jobs
	}
	s.holds = false
}

func (s *slot) Admit(ctx context.Context, request solve.Request) (*solve.Grant, error) {
	s.world.mu.Lock()
	s.world.requests = append(s.world.requests, request)
	s.world.mu.Unlock()
	if !s.holds {
		s.world.t.Errorf("%s was given a job that had been released", request.Name)
	}
	if err := take(ctx, s.memory); err != nil {
		return nil, err
	}
	grant, err := s.Unlimited.Admit(ctx, request)
	grant.Share = share{grant.Share, s.memory}
	return grant, err
}

type share struct {
	solve.Share
	memory chan bool
}

func (s share) Release() { <-s.memory }
