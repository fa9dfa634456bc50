package schedule

import (
	"context"
	"time"
)

// Goroutines run in no set order. So that steps admitted together still start in
// the order of their priority, as under ninja, each gets a head start on the next.
const (
	headStart = time.Millisecond
	// longHeadStart is for where the wait does not add up. The first step of a run
	// has it, since it pays for the runner's start-up, and so has the last of a
	// burst over the steps admitted later, since it has already waited.
	longHeadStart = 10 * time.Millisecond
)

// turn is one step's place in that order.
type turn struct {
	// before, if set, gets lead as its head start.
	before *turn
	lead   time.Duration
	// taken closes at takenAt, as the step goes to the runner, and over closes
	// when it is back.
	taken, over chan struct{}
	takenAt     time.Time
}

// turns hands out turns. A step that only replaces one that has ended waits for
// no other such step, so a build in full flow is not slowed.
type turns struct {
	// latest is the last turn of this round, and burst the last turn that
	// followed another in its round.
	latest, lastOfBurst *turn
	count               int
}

func (t *turns) beginRound() { t.latest = nil }

func (t *turns) next() *turn {
	next := &turn{before: t.lastOfBurst, lead: longHeadStart, taken: make(chan struct{}), over: make(chan struct{})}
	if t.latest != nil {
		next.before, t.lastOfBurst = t.latest, next
		if t.count > 1 {
			next.lead = headStart
		}
	}
	t.latest = next
	t.count++
	return next
}

// take waits until the step before has had its head start, or is over.
func (t *turn) take(ctx context.Context) {
	if before := t.before; before != nil {
		<-before.taken
		if left := t.lead - time.Since(before.takenAt); left > 0 {
			select {
			case <-before.over:
			case <-ctx.Done():
			case <-time.After(left):
			}
		}
	}
	t.before, t.takenAt = nil, time.Now()
	close(t.taken)
}

func (t *turn) end() { close(t.over) }
