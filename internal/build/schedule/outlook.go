package schedule

import (
	"context"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// maxOutlook bounds the steps of an Outlook, whose recipes cost time to spell.
const maxOutlook = 1024

// Outlook is the work that a run has left, the running steps included.
type Outlook struct {
	// Jobs is the most steps that run at once, or 0 for no limit.
	Jobs int
	// Steps have only their Traits, Recipe, Outputs and explicit Inputs.
	Steps []Job
}

// Outlook asks the scheduler, which alone may read the graph. That of a nil Slot
// is empty.
func (s *Slot) Outlook(ctx context.Context) Outlook {
	if s == nil {
		return Outlook{}
	}
	answer := make(chan Outlook, 1)
	select {
	case s.asking <- answer:
		return <-answer
	case <-ctx.Done():
		return Outlook{}
	}
}

func (r *run) outlook() Outlook {
	o := Outlook{Jobs: r.admission.limits.Jobs}
	for _, id := range r.planned {
		if len(o.Steps) == maxOutlook {
			break
		}
		if job, ok := r.upcoming(id); ok {
			o.Steps = append(o.Steps, job)
		}
	}
	return o
}

func (r *run) upcoming(id graph.StepID) (Job, bool) {
	g, step := r.graph, &r.steps[id]
	if step.done || step.plan == nil || step.plan.reason == "" || g.Traits(id).Phony {
		return Job{}, false
	}
	recipe, err := g.Recipes.Recipe(id)
	return Job{Step: id, Traits: *g.Traits(id), Recipe: recipe, Inputs: g.Paths(g.ExplicitInputs(id)), Outputs: g.Paths(g.Outputs(id))}, err == nil
}
