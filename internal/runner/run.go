package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/known"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/schedule"
	"github.com/saggar-build/saggar/internal/state"
	"github.com/saggar-build/saggar/toolchain"
)

// notFound is a shell's exit code for a program that does not exist.
const notFound = 127

// Run runs a step, or takes it from the cache, and records it.
func (f *Folder) Run(ctx context.Context, job *schedule.Job) schedule.Result {
	f.ranAny.Store(true)
	key := state.Key{Output: job.Outputs[0], Command: job.Traits.CommandHash}
	rec := f.newRecord(job)
	output, err := f.runKnown(ctx, job, key, rec)
	if opaque := (*known.Opaque)(nil); errors.As(err, &opaque) {
		rec = f.newRecord(job)
		rec.Opaque = opaque.Reason
		if output, err = f.runOpaque(ctx, job, rec); rec.Result == record.Ran {
			f.noteOpaque(key, &job.Traits, opaque)
		}
	}
	if ctx.Err() != nil && (rec.Result == "" || rec.Result == record.Failed) || errors.Is(err, schedule.ErrWithdrawn) ||
		slices.Contains([]string{"SIGINT", "SIGTERM", "SIGHUP"}, rec.Signal) {
		if !errors.Is(err, schedule.ErrWithdrawn) {
			f.record.AddInterrupted(rec)
		}
		return schedule.Result{ExitCode: max(rec.ExitCode, 1), Interrupted: true, Output: output}
	}
	if err != nil {
		output = action.NewOutput(fmt.Appendf(nil, "saggar: %v\n", err))
		rec.Result, rec.ExitCode = record.Failed, 1
		if missing := (*known.MissingTool)(nil); errors.As(err, &missing) {
			rec.ExitCode = notFound
		}
	}
	if rec.Result != record.Failed && f.state().TracksFiles() {
		for _, product := range rec.Products {
			f.state().Disturb(product.Path)
		}
	}
	rec.Output, _ = output.Bytes()
	rec.Duration = time.Since(rec.Start)
	f.add(rec)
	f.checkModules(rec)
	return schedule.Result{ExitCode: rec.ExitCode, Output: output, Cached: rec.Result == record.Cached, Saved: rec.Saved}
}

func (f *Folder) newRecord(job *schedule.Job) *record.Step {
	rec := &record.Step{
		Rule: job.Recipe.Rule, Description: job.Recipe.Description, Command: job.Recipe.Command,
		Outputs: job.Outputs, Sources: job.Inputs, Dir: f.dir, Reason: job.Reason, Start: time.Now(),
	}
	if job.Recipe.ResponseFile != "" {
		rec.Prepared = []driver.File{{Path: toolchain.Abs(f.dir, job.Recipe.ResponseFile), Content: []byte(job.Recipe.ResponseContent)}}
	}
	return rec
}

func (f *Folder) runKnown(ctx context.Context, job *schedule.Job, key state.Key, rec *record.Step) (*action.Output, error) {
	step, err := f.engine.Recognize(ctx, &job.Traits, &job.Recipe)
	if err != nil {
		return nil, err
	}
	earlier := f.state().Outputs(key)
	f.firstKnown.Do(func() { go f.state().Prepare() })
	result, err := step.Run(ctx, job, earlier, rec)
	if err == nil && rec.Result != record.Failed {
		f.state().Put(key, string(result.Conditions), result.Inputs, result.Products, result.Since)
	}
	return result.Output, err
}
