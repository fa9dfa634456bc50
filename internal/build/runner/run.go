package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/build/filestate"
	"github.com/saggar-build/saggar/internal/build/relay"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/engine"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/store/record"
)

// Run runs a step, or takes it from the cache, and records it.
func (f *Folder) Run(ctx context.Context, job *schedule.Job) schedule.Result {
	f.ranAny.Store(true)
	key, inv, began := filestate.Key{Output: job.Outputs[0], Command: job.Traits.CommandHash}, invocation(job), time.Now()
	inv.Earlier = func() []string {
		earlier := f.state().Outputs(key)
		f.firstKnown.Do(func() { go f.state().Prepare() })
		return earlier
	}
	result, err := f.engine.Run(ctx, inv, resources{job.Slot, f.budget})
	withdrawn := errors.Is(err, solve.ErrWithdrawn)
	if err != nil && !withdrawn && ctx.Err() == nil {
		result.Output = action.NewOutput(fmt.Appendf(nil, "saggar: %v\n", err))
	}
	rec := f.newRecord(job, began, result, err)
	if withdrawn || ctx.Err() != nil && rec.Result == record.Failed || slices.Contains([]string{"SIGINT", "SIGTERM", "SIGHUP"}, rec.Signal) {
		if !withdrawn {
			f.record.AddInterrupted(rec)
		}
		return schedule.Result{ExitCode: max(rec.ExitCode, 1), Interrupted: true, Output: result.Output}
	}
	if rec.Result != record.Failed {
		f.track(job, key, result)
		f.listings.note(f.dir, key, inv, result)
	}
	if result.Run != nil {
		f.gpuTime.add(ctx, result.Node, rec.CPU)
	}
	if rec.Result == record.Failed && relay.IsProbe(f.dir) {
		rec.Result, rec.Probe = record.Ran, true
	}
	f.checkModules(rec)
	f.add(rec)
	return schedule.Result{ExitCode: rec.ExitCode, Output: result.Output, Cached: rec.Result == record.Cached, Saved: rec.Saved}
}

// track notes in the folder's state what would make a step that succeeded stale.
func (f *Folder) track(job *schedule.Job, key filestate.Key, r *engine.Result) {
	if r.Opaque != nil && r.Conditions != "" {
		f.state().Note(key, conditionalPrefix+string(r.Conditions))
	} else if r.Opaque != nil {
		f.noteOpaque(key, &job.Traits, r.Opaque)
	} else {
		// The scheduler removes the depfile.
		kept := slices.DeleteFunc(slices.Clone(r.Products), func(p files.FileState) bool { return files.Same(p.Path, r.Node.Depfile) })
		f.state().Put(key, string(r.Conditions), r.Inputs, kept, r.Since)
	}
	if r.Run == nil || r.Run.Remote {
		f.budget.Reused(job.Outputs[0])
	}
	if f.state().TracksFiles() {
		for _, product := range r.Products {
			f.state().Invalidate(product.Path)
		}
	}
}
