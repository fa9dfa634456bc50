package runner

import (
	"context"
	"time"

	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/budget"
	"github.com/saggar-build/saggar/internal/graph"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/schedule"
)

var _ schedule.Historian = (*Folder)(nil)

// Past implements schedule.Historian.
func (f *Folder) Past(id graph.StepID) (took time.Duration, failed bool) {
	return f.budget.Past(f.graph.Path(f.graph.Outputs(id)[0]))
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
