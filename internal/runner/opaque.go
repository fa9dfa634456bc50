package runner

import (
	"context"
	"os"

	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/budget"
	"github.com/saggar-build/saggar/internal/config"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/graph"
	"github.com/saggar-build/saggar/internal/known"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/sandbox"
	"github.com/saggar-build/saggar/internal/schedule"
	"github.com/saggar-build/saggar/toolchain"
)

// runOpaque runs a step as ninja would. Only the strict setting makes a
// difference, and not to a generator, which has to read and write the project.
func (f *Folder) runOpaque(ctx context.Context, job *schedule.Job, rec *record.Step) (*action.Output, error) {
	a := &action.Action{
		Commands: []action.Command{sandbox.Shell(job.Recipe.Command, f.dir)},
		Env:      f.env,
		Console:  job.Traits.Pool == graph.ConsolePool,
	}
	if f.Settings.Hermetic == config.HermeticStrict && !job.Traits.Generator {
		scratch, err := f.engine.NewScratch()
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(scratch)
		a.Env = toolchain.Setenv(a.Env, "TMPDIR="+scratch, known.NoBytecode)
		a.Confine, a.Offline = f.engine.Confinement(job, a.Env, scratch), true
		rec.Confined, rec.Offline, rec.Scratch = true, true, scratch
	}
	rec.Commands, rec.Env, rec.Tracking = record.Commands(a.Commands), f.buildVariables(), record.Declared
	outcome, err := f.executeOpaque(ctx, job, a, rec)
	if err != nil {
		return nil, err
	}
	known.ReportViolations(outcome)
	rec.ExitCode, rec.Signal, rec.CPU, rec.PeakMemory = outcome.ExitCode, outcome.Signal, outcome.CPU, outcome.PeakMemory
	rec.Result = record.Failed
	if outcome.ExitCode == 0 {
		rec.Result, rec.Products = record.Ran, f.look(job.Outputs)
	}
	return outcome.Output, nil
}

// executeOpaque runs an opaque step's action once there is memory for it.
func (f *Folder) executeOpaque(ctx context.Context, job *schedule.Job, a *action.Action, rec *record.Step) (*action.Outcome, error) {
	share, err := f.budget.Admit(ctx, job.Slot, budget.Need{Output: job.Outputs[0], Rule: job.Recipe.Rule})
	if err != nil {
		return nil, err
	}
	defer share.Release()
	rec.Start, rec.Inputs, a.Started = rec.Start.Add(share.Waited), f.look(job.Inputs), share.Started
	outcome, err := f.engine.Executor.Execute(ctx, a)
	if err == nil {
		share.Learn(outcome.PeakMemory, outcome.ExitCode != 0)
	}
	return outcome, err
}

// look reads what is at paths of the graph.
func (f *Folder) look(paths []string) []files.Entry {
	set := files.NewSetIn(f.dir)
	for _, path := range paths {
		set.Add(toolchain.Abs(f.dir, path), files.Content)
	}
	return files.Entries(f.reader.Answer(set))
}
