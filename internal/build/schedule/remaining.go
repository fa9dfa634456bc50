package schedule

import (
	"context"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// maxRemaining bounds the steps of a Remaining, whose recipes cost time to expand.
const maxRemaining = 1024

// Remaining is the work that a run has left, the running steps included.
type Remaining struct {
	// Jobs is the most steps that run at once, or 0 for no limit.
	Jobs int
	// Steps have only their Traits, Recipe, Outputs and explicit Inputs.
	Steps []Job
}

// Remaining asks the scheduler, which alone may read the graph. That of a nil Slot
// is empty.
func (s *Slot) Remaining(ctx context.Context) Remaining {
	if s == nil {
		return Remaining{}
	}
	answer := make(chan Remaining, 1)
	select {
	case s.remainingRequests <- answer:
		return <-answer
	case <-ctx.Done():
		return Remaining{}
	}
}

func (r *run) remaining() Remaining {
	o := Remaining{Jobs: r.admission.limits.Jobs}
	for _, id := range r.tasks {
		if len(o.Steps) == maxRemaining {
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
	if step.done || step.task == nil || step.task.reason == "" || g.Traits(id).Phony {
		return Job{}, false
	}
	recipe, err := g.Recipes.Recipe(id)
	return Job{Step: id, Traits: *g.Traits(id), Recipe: recipe, Inputs: g.Paths(g.ExplicitInputs(id)), Outputs: g.Paths(g.Outputs(id))}, err == nil
}
