package runner

import (
	"context"
	"time"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/memlimit"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/engine/pch"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/solve"
)

// resources are one step's: its place among the scheduler's jobs, and the build's memory.
type resources struct {
	slot   *schedule.Slot
	memory *memlimit.Budget
}

var _ interface {
	solve.Resources
	solve.Forker
	pch.Build
} = resources{}

func grant(request solve.Request, share *memlimit.Share, err error) (*solve.Grant, error) {
	if err != nil {
		return nil, err
	}
	return &solve.Grant{Share: share, Request: request, Threads: share.Threads, Waited: share.Waited}, nil
}

func (r resources) Admit(ctx context.Context, request solve.Request) (*solve.Grant, error) {
	share, err := r.memory.Admit(ctx, r.slot, request)
	return grant(request, share, err)
}

func (r resources) Borrow(ctx context.Context, request solve.Request, preempt func() bool) (*solve.Grant, error) {
	share, err := r.memory.Borrow(ctx, r.slot, request, preempt)
	return grant(request, share, err)
}

func (r resources) Wait(ctx context.Context, ready func() bool) (time.Duration, error) {
	return r.slot.Await(ctx, schedule.ResourceRequest{Try: func(int) int {
		if ready() {
			return 1
		}
		return 0
	}})
}

func (r resources) Yield(ctx context.Context) { r.slot.Yield(ctx) }

func (r resources) Fork(ctx context.Context) (solve.Resources, func(), error) {
	slot, end, err := r.slot.Fork(ctx)
	return resources{slot, r.memory}, end, err
}

func (r resources) Running() int { return r.memory.Running() }

func (r resources) Upcoming(ctx context.Context) (steps []*plan.Invocation, jobs int) {
	remaining := r.slot.Remaining(ctx)
	for i := range remaining.Steps {
		steps = append(steps, invocation(&remaining.Steps[i]))
	}
	return steps, remaining.Jobs
}

// invocation is a job in the engine's terms.
func invocation(job *schedule.Job) *plan.Invocation {
	traits, recipe := &job.Traits, &job.Recipe
	return &plan.Invocation{
		Command: recipe.Command, Rule: recipe.Rule, Inputs: job.Inputs, OrderOnly: job.OrderOnly, Outputs: job.Outputs,
		Depfile: recipe.Depfile, ResponseFile: recipe.ResponseFile, ResponseContent: recipe.ResponseContent,
		Restat: traits.Restat, Generator: traits.Generator, Console: traits.Pool == graph.ConsolePool,
		Hermetic: traits.Hermetic, WithholdsNamed: recipe.WithholdsNamed, ListsHeaders: traits.HasDepfile || traits.Deps != 0,
	}
}
