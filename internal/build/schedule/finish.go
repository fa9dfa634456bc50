package schedule

import (
	"os"
	"slices"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/ninjalog"
)

// finishAttempt reports an attempt, and on success logs it and lets the build go on.
func (r *run) finishAttempt(a *attempt) error {
	if a.slot.withdrawn && a.Result.Interrupted {
		a.Result.Output.Close()
		r.progress.Started--
		return nil
	}
	if a.Result.Interrupted {
		r.discard(a)
		return ErrInterrupted
	}
	defer a.Result.Output.Close()
	if a.err != nil {
		return a.err
	}
	id, progress := a.Job.Step, &r.progress
	progress.Finished++
	progress.spent += a.Duration
	if previous := r.steps[id].task.previous; previous >= 0 {
		progress.ahead.add(-1, previous)
	}
	if a.Result.ExitCode != 0 {
		progress.Failed++
		r.exitCode = a.Result.ExitCode
	} else if a.Result.Cached {
		progress.Cached++
		progress.Saved += a.Result.Saved
	}
	a.Progress = r.snapshot()
	r.options.Observer.Finished(&a.Event)
	if a.Result.ExitCode != 0 {
		return nil
	}
	if !r.options.DryRun {
		if err := r.record(a); err != nil {
			return err
		}
	}
	task := r.steps[id].task
	task.chain = chain{a.Job.Outputs[0], task.chain.duration + max(a.Duration, 1)}
	return r.finish(id)
}

// record takes in a successful run: the tracker, restat, and both logs.
func (r *run) record(a *attempt) error {
	id := a.Job.Step
	if r.options.Tracker != nil && r.options.Tracker.Finished(id) {
		a.editedInputs = true
		if err := a.statOutputs(); err != nil {
			return err
		}
	}
	unchanged := false
	for i, modTime := range a.modTimes {
		if file := &r.files[r.graph.Outputs(id)[i]]; a.Job.Traits.Restat && file.modTime == modTime {
			file.dirty, unchanged = false, true
		}
	}
	start := a.Start.Sub(r.options.Begin)
	entry := ninjalog.Entry{
		Start:       int32(start.Milliseconds()),
		End:         int32((start + a.Duration).Milliseconds()),
		ModTime:     a.began,
		CommandHash: a.Job.Traits.CommandHash,
	}
	if unchanged {
		r.pruneDependents(id)
	} else if a.logsOutputTime() {
		entry.ModTime = max(a.began, slices.Max(a.modTimes))
	}
	// Deps go first: without the command's line they only cause a rebuild.
	if a.Job.Traits.Deps != graph.NoDeps {
		inputs := r.intern(a.discovered)
		for i, modTime := range a.modTimes {
			if err := r.options.Journal.RecordDeps(r.graph.Outputs(id)[i], ninjalog.Deps{ModTime: modTime, Inputs: inputs}); err != nil {
				return err
			}
		}
	}
	return r.options.Journal.RecordCommand(a.Job.Outputs, entry)
}

// discard removes what a stopped step may have left half written. An output that
// it has not touched stays, unless the step has a depfile: that may have been
// rewritten without the input which made the output out of date.
func (r *run) discard(a *attempt) {
	a.Result.Output.Close()
	depfile := a.Job.Recipe.Depfile
	for i, path := range a.Job.Outputs {
		modTime, _ := ninjalog.ModTime(path)
		if depfile != "" || modTime != r.files[r.graph.Outputs(a.Job.Step)[i]].modTime {
			_ = os.Remove(path)
		}
	}
	if depfile != "" {
		_ = os.Remove(depfile)
	}
}
