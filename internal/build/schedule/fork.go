package schedule

import (
	"context"
	"errors"
	"slices"
)

// Fork waits for a job that no other step wants, and returns a Slot that holds it,
// for another goroutine of the step. Unlike a lease, the job is kept. end gives it
// back, and must be called before the step ends. Any goroutine may fork.
func (s *Slot) Fork(ctx context.Context) (_ *Slot, end func(), err error) {
	if s == nil {
		return nil, nil, errors.ErrUnsupported
	}
	fork := &Slot{requests: s.requests, priority: s.priority, parent: s}
	if err := fork.send(ctx, &waitingStep{slot: fork, isFork: true}); err != nil {
		return nil, nil, err
	}
	return fork, func() { s.forkEnds <- fork }, nil
}

// grantForks hands out the jobs that are left when every ready step has started.
func (a *admission) grantForks() {
	for len(a.forks) > 0 && len(a.ready) == 0 && !a.reserved && a.acquireJob() {
		a.forks[0].slot.held = 1
		a.forks[0].end(nil)
		a.forks = a.forks[1:]
	}
}

// cancelWait ends a wait that its goroutine has given up, unless it is over already.
func (a *admission) cancelWait(p *waitingStep) {
	if i := slices.Index(a.forks, p); i >= 0 {
		a.forks = slices.Delete(a.forks, i, i+1)
		p.end(context.Canceled)
	} else if i := slices.Index(a.waiting, p); i >= 0 {
		a.waiting = slices.Delete(a.waiting, i, i+1)
		a.resumeWithoutJob(p, context.Canceled)
	}
}
