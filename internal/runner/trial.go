package runner

import (
	"context"
	"errors"
	"time"

	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/graph"
	"github.com/saggar-build/saggar/internal/known"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/schedule"
)

// Try runs a step as Run does, but with its action passed through an executor
// that wrap puts in front of the build's. The cache, the record and the folder's
// state learn nothing of it.
func (f *Folder) Try(ctx context.Context, job *schedule.Job, wrap func(action.Executor) action.Executor) (*record.Step, error) {
	engine := f.newEngine()
	engine.Lock, engine.Roots, engine.Unalias = f.engine.Lock, f.engine.Roots, f.engine.Unalias
	engine.Settings.Cache, engine.Remote, engine.Executor = false, nil, wrap(engine.Executor)
	// The run that the slot was for is over.
	unscheduled := *job
	unscheduled.Slot, job = nil, &unscheduled

	rec := f.newRecord(job)
	var result known.Result
	step, err := engine.Recognize(ctx, &job.Traits, &job.Recipe)
	if err == nil {
		result, err = step.Run(ctx, job, nil, rec)
	}
	if opaque := (*known.Opaque)(nil); errors.As(err, &opaque) {
		rec = f.newRecord(job)
		rec.Opaque = opaque.Reason
		result.Output, err = (&Folder{Session: f.Session, engine: engine}).runOpaque(ctx, job, rec)
	}
	defer result.Output.Close()
	rec.Output, _ = result.Output.Bytes()
	rec.Duration = time.Since(rec.Start)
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
	f.state().Note(key, string(known.Broken(reason)))
	f.state().Flush()
	return func() { f.state().Note(key, before) }
}
