package schedule

import (
	"context"
	"slices"
)

// lease is a step's use of jobs that no other step wants. The step itself stays jobless.
type lease struct {
	ResourceRequest
	preempt func() bool
	// granted closes when the request is met, with held jobs.
	granted chan struct{}
	held    int
	// preempted is set once the borrower has agreed to stop.
	preempted bool
}

// Borrow waits for idle jobs, for work that the build can do without. When a step
// wants them, preempt is called, which must not block. It stops the work and returns
// true, or returns false if the build has come to need that work.
//
// Any goroutine may borrow, but it must call endLease before the step ends.
func (s *Slot) Borrow(ctx context.Context, request ResourceRequest, preempt func() bool) (endLease func(), err error) {
	request.Least = max(request.Least, 1)
	l := &lease{ResourceRequest: request, preempt: preempt, granted: make(chan struct{})}
	select {
	case s.leaseRequests <- l:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	endLease = func() { s.leaseEnds <- l }
	select {
	case <-l.granted:
		return endLease, nil
	case <-ctx.Done():
		endLease()
		return nil, ctx.Err()
	}
}

// grantLeases ends a round: it preempts a lease if a step is left waiting, and otherwise
// grants those that it can, the oldest first.
func (a *admission) grantLeases() {
	if len(a.ready) > 0 || len(a.waiting) > 0 {
		a.preemptOne()
		return
	}
	for _, l := range a.leases {
		if l.held > 0 {
			continue
		}
		held := 0
		for wanted := max(l.Least, min(l.Most, a.jobs()/max(a.jobless, 1))); held < wanted && a.acquireIdleJob(); {
			held++
		}
		if held >= l.Least {
			l.held = l.Try(held)
		}
		if a.releaseJobs(held - l.held); l.held > 0 {
			close(l.granted)
		}
	}
}

// acquireIdleJob takes no token, since nothing tells when another process wants it back.
func (a *admission) acquireIdleJob() bool {
	// Without a limit, as under -j0, only the processors say what is idle.
	return a.running < a.jobs() && (a.limits.Tokens == nil || a.running == 0) && a.acquireJob()
}

// preemptOne picks the newest lease, which has least to lose. It may free enough, so
// the next waits until it is ended.
func (a *admission) preemptOne() {
	if slices.ContainsFunc(a.leases, func(l *lease) bool { return l.preempted }) {
		return
	}
	for _, l := range slices.Backward(a.leases) {
		if l.preempted = l.held > 0 && l.preempt(); l.preempted {
			return
		}
	}
}

func (a *admission) endLease(l *lease) {
	a.releaseJobs(l.held)
	a.leases = slices.DeleteFunc(a.leases, func(other *lease) bool { return other == l })
}
