// Package actiongraph runs the actions into which a driver has split a command, side
// by side where jobs are spare. Each has its own key, memory and stored result.
package actiongraph

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/secret"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/resultcache"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
)

// Executor is a footprint.Executor for one step. Once it has declined, it accepts no more.
type Executor struct {
	Solver    *solve.Solver
	Results   *resultcache.Cache
	Processes action.Executor
	Tracker   *footprint.Tracker
	// Entry and Secrets are the whole step's.
	Entry   *resultcache.Entry
	Secrets *secret.Set

	splitter driver.Splitter
	graph    driver.Graph
	declined bool
}

// Accepts asks the driver for a graph. It takes observation, since no driver accounts
// for a single action.
func (e *Executor) Accepts(ctx context.Context, n *plan.Node) bool {
	if e.declined || len(n.Plans) != 1 || len(n.Plans[0].Files) > 0 || len(n.Outputs) == 0 ||
		!n.Observe || !n.Sealed || n.Uncacheable != "" && len(n.Mapping) == 0 || n.Planner.Settings.Hermetic != config.HermeticOn {
		return false
	}
	var ok bool
	if e.splitter, ok = n.Calls[0].Driver().(driver.Splitter); !ok {
		return false
	}
	var err error
	e.graph, err = e.splitter.Split(ctx, driver.SplitRequest{AnalyzeRequest: n.Request(0), Plan: n.Plans[0], Env: n.Env.All})
	e.declined = err != nil || len(e.graph.Actions) == 0 || n.Uncacheable != "" && !e.graph.Relocates
	return !e.declined
}

// execution is one run of a graph.
type execution struct {
	*Executor
	node *plan.Node
	// shared is the real folder for driver.Scratch.
	shared string
	tasks  []*task
	// writers has the task that writes each declared file.
	writers map[string]*task
	// private is set once the step is known to use a secret. No action is then stored.
	private atomic.Bool
}

// Run implements footprint.Executor, for the node that Accepts has just accepted.
func (e *Executor) Run(ctx context.Context, n *plan.Node, _ *solve.Grant) (*footprint.Run, error) {
	run, err := e.run(ctx, n)
	if err == nil || errors.Is(err, solve.ErrWithdrawn) {
		return run, err
	}
	e.declined = true
	return nil, &solve.Declined{}
}

func (e *Executor) run(ctx context.Context, n *plan.Node) (*footprint.Run, error) {
	shared, err := n.Planner.NewScratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(shared)
	if strings.ContainsFunc(shared, needsQuoting) {
		return nil, errors.New("the folder's path would not be found in the files that name it")
	}
	whole := plan.Place(n.Plans[0], shared)
	run := &footprint.Run{
		Outcome: &action.Outcome{Ran: 1, Observed: true, Output: action.NewOutput(slices.Clone(e.graph.Output)), Inodes: map[string]uint64{}},
		Action:  &action.Action{Commands: slices.Clone(n.Commands), Env: plan.InScratch(n.Env.All, shared), Offline: true},
		Scratch: shared, Started: time.Now(),
	}
	run.Action.Commands[0].Args = whole.Args

	x := &execution{Executor: e, node: n, shared: shared, writers: map[string]*task{}}
	x.private.Store(e.Entry.Private())
	if err := x.addTasks(); err != nil {
		return nil, err
	}
	defer func() {
		for _, t := range x.tasks {
			t.result.output.Close()
		}
	}()
	if err := x.schedule(ctx); err != nil {
		return nil, err
	}
	for _, t := range x.tasks {
		if t.addTo(run); run.ExitCode != 0 {
			break
		}
	}
	if run.Account(ctx, n, 0, whole, run.Action.Env); run.ExitCode != 0 && run.Killed {
		run.Output.Close()
		return nil, errors.New("a program of the tool was killed")
	}
	return run, nil
}

func needsQuoting(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"'\#$:`, r) }

// addTo joins what a task printed and touched to the whole step's run.
func (t *task) addTo(run *footprint.Run) {
	r := &t.result
	if !t.Internal {
		// An Output takes all that it is given.
		_, _ = r.output.WriteTo(run.Output)
	}
	run.ExitCode, run.PeakMemory, run.Accesses = r.exitCode, max(run.PeakMemory, r.peakMemory), append(run.Accesses, r.accesses...)
	for path, inode := range r.inodes {
		if earlier, again := run.Inodes[path]; again && earlier != inode {
			inode = 0 // It was more than one file, and 0 is none's.
		}
		run.Inodes[path] = inode
	}
}
