package schedule

import (
	"testing"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// borrower is a lease that takes all that it is offered.
type borrower struct {
	lease
	needed, stopped bool
}

func borrow(a *admission, most int) *borrower {
	b := &borrower{}
	b.lease = lease{ResourceRequest: ResourceRequest{Least: 1, Most: most, Try: func(offered int) int { return offered }}, granted: make(chan struct{})}
	b.preempt = func() bool {
		b.stopped = !b.needed
		return b.stopped
	}
	a.jobless, a.leases = a.jobless+1, append(a.leases, &b.lease)
	return b
}

func TestLeasesTakeOnlyIdleJobsAndGiveThemBack(t *testing.T) {
	a := newAdmission(Limits{Jobs: 3}, []graph.Pool{{}})
	oldest, middle, newest, unlucky := borrow(a, 1), borrow(a, 1), borrow(a, 1), borrow(a, 1)
	if a.grantLeases(); a.running != 3 || unlucky.held != 0 {
		t.Fatalf("%d run, and the last holds %d", a.running, unlucky.held)
	}
	newest.needed = true
	step := &waitingStep{slot: &Slot{}, resumed: make(chan error, 1), ResourceRequest: ResourceRequest{Least: 1, Try: func(offered int) int { return offered }}}
	a.addWaiting(step)
	for range 2 {
		a.resume()
		a.grantLeases()
	}
	if oldest.stopped || !middle.stopped || len(step.resumed) > 0 {
		t.Fatalf("stopped: the oldest %v, the next %v; the step holds %d", oldest.stopped, middle.stopped, step.slot.held)
	}
	a.endLease(&middle.lease)
	a.resume()
	if a.grantLeases(); step.slot.held != 1 || unlucky.held != 0 || oldest.stopped {
		t.Fatalf("the step holds %d, and the last loan %d; the oldest stopped: %v", step.slot.held, unlucky.held, oldest.stopped)
	}
}

func TestNothingIsLeasedWhileAStepWaitsForMemory(t *testing.T) {
	a := newAdmission(Limits{Jobs: 4}, []graph.Pool{{}})
	first := borrow(a, 1)
	a.grantLeases()
	a.addWaiting(&waitingStep{slot: &Slot{}, ResourceRequest: ResourceRequest{Least: 1, Try: func(int) int { return 0 }}})
	second := borrow(a, 1)
	a.resume()
	if a.grantLeases(); !first.stopped || second.held != 0 {
		t.Errorf("the first stopped: %v; the second holds %d", first.stopped, second.held)
	}
}

type endlessTokens struct{}

func (endlessTokens) TryAcquire() bool { return true }
func (endlessTokens) Release()         {}

func TestLeasesShareThreadsEvenlyAndTakeNoToken(t *testing.T) {
	for _, c := range []struct {
		limits        Limits
		first, second int
	}{{Limits{Jobs: 6}, 3, 3}, {Limits{Jobs: 16}, 4, 4}, {Limits{Jobs: 6, Tokens: endlessTokens{}}, 1, 0}} {
		a := newAdmission(c.limits, []graph.Pool{{}})
		first, second := borrow(a, 4), borrow(a, 4)
		if a.grantLeases(); first.held != c.first || second.held != c.second || a.running != c.first+c.second {
			t.Errorf("%+v: they hold %d and %d of %d", c, first.held, second.held, a.running)
		}
	}
}
