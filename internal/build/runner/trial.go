package runner

import (
	"context"
	"time"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/store/record"
)

// Try runs a step as Run does, but with its action passed through an executor
// that wrap puts in front of the build's. The cache, the record and the folder's
// state learn nothing of it.
func (f *Folder) Try(ctx context.Context, job *schedule.Job, wrap func(action.Executor) action.Executor) (*record.Step, error) {
	planner := f.newPlanner()
	planner.Lock, planner.Roots, planner.Unalias, planner.Settings.Cache = f.engine.Planner.Lock, f.engine.Planner.Roots, f.engine.Planner.Unalias, false
	e := f.newEngine(planner)
	e.Results.Shared, e.Workers, e.NoGraphs, e.Processes = nil, nil, true, wrap(e.Processes)
	// The run that the job's slot was for is over.
	began := time.Now()
	result, err := e.Run(ctx, invocation(job), resources{memory: f.budget})
	rec := f.newRecord(job, began, result, err)
	result.Output.Close()
	return rec, err
}

// Products returns the real paths that a known step wrote when it last ran.
func (f *Folder) Products(id graph.StepID) []string { return f.state().Outputs(f.key(id)) }

// Distrust makes the next build run a step, even if this process is killed,
// unless undo is called. A known step needs none of that: its outputs are checked.
func (f *Folder) Distrust(id graph.StepID, reason string) (undo func()) {
	key := f.key(id)
	if len(f.Products(id)) > 0 {
		return func() {}
	}
	before, ok := f.state().Context(key)
	if !ok {
		before = opaquePrefix
	}
	f.state().Note(key, string(plan.Broken(reason)))
	f.state().Flush()
	return func() { f.state().Note(key, before) }
}
