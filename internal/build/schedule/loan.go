package schedule

import (
	"context"
	"slices"
)

// loan is a step's use of jobs that no other step wants. The step itself stays aside.
type loan struct {
	Wish
	recall func() bool
	// granted closes when the wish is met, with held jobs.
	granted chan struct{}
	held    int
	// recalled is set once the borrower has agreed to stop.
	recalled bool
}

// Borrow waits for idle jobs, for work that the build can do without. When a step
// wants them, recall is called, which must not block. It stops the work and returns
// true, or returns false if the build has come to need that work.
//
// Any goroutine may borrow, but it must repay before the step ends.
func (s *Slot) Borrow(ctx context.Context, wish Wish, recall func() bool) (repay func(), err error) {
	wish.Least = max(wish.Least, 1)
	l := &loan{Wish: wish, recall: recall, granted: make(chan struct{})}
	select {
	case s.borrowing <- l:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	repay = func() { s.repaying <- l }
	select {
	case <-l.granted:
		return repay, nil
	case <-ctx.Done():
		repay()
		return nil, ctx.Err()
	}
}

// lend ends a round: it recalls a loan if a step is left waiting, and otherwise
// grants those that it can, the oldest first.
func (a *admission) lend() {
	if len(a.ready) > 0 || len(a.parked) > 0 {
		a.recallOne()
		return
	}
	for _, l := range a.loans {
		if l.held > 0 {
			continue
		}
		held := 0
		for wanted := max(l.Least, min(l.Most, a.jobs()/max(a.aside, 1))); held < wanted && a.occupyIdle(); {
			held++
		}
		if held >= l.Least {
			l.held = l.Try(held)
		}
		if a.vacate(held - l.held); l.held > 0 {
			close(l.granted)
		}
	}
}

// occupyIdle takes no token, since nothing tells when another process wants it back.
func (a *admission) occupyIdle() bool {
	// Without a limit, as under -j0, only the processors say what is idle.
	return a.running < a.jobs() && (a.limits.Tokens == nil || a.running == 0) && a.occupy()
}

// recallOne picks the newest loan, which has least to lose. It may free enough, so
// the next waits until it is repaid.
func (a *admission) recallOne() {
	if slices.ContainsFunc(a.loans, func(l *loan) bool { return l.recalled }) {
		return
	}
	for _, l := range slices.Backward(a.loans) {
		if l.recalled = l.held > 0 && l.recall(); l.recalled {
			return
		}
	}
}

func (a *admission) repay(l *loan) {
	a.vacate(l.held)
	a.loans = slices.DeleteFunc(a.loans, func(other *loan) bool { return other == l })
}
