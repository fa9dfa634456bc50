package schedule

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/engine/solve"
)

const (
	// maxWaiting bounds the steps that wait without a job, since each holds memory.
	maxWaiting = 256
	// waitRetry is how often they are asked again although no step has ended.
	waitRetry = 50 * time.Millisecond
)

// requests are the channels by which steps reach the scheduler.
type requests struct {
	waitRequests, waitCancels chan *waitingStep
	remainingRequests         chan chan Remaining
	// leaseRequests and leaseEnds receive a lease as it is asked for, and as it ends.
	leaseRequests, leaseEnds chan *lease
	forkEnds                 chan *Slot
}

func newRequests() *requests {
	return &requests{
		waitRequests: make(chan *waitingStep), waitCancels: make(chan *waitingStep), remainingRequests: make(chan chan Remaining),
		leaseRequests: make(chan *lease), leaseEnds: make(chan *lease), forkEnds: make(chan *Slot),
	}
}

// Slot is a step's place among the jobs. One goroutine at a time uses it, except to
// Borrow and to Fork.
type Slot struct {
	*requests
	// A fork has a parent, and no job.
	job      *Job
	parent   *Slot
	priority int64
	// held is how many jobs the step counts as. The scheduler changes it only
	// while the step waits.
	held   int
	waited time.Duration
	// withdrawn is the scheduler's own. It is set if the step, or a fork of it, was refused.
	withdrawn bool
}

// ResourceRequest is what a step needs before its command can start.
type ResourceRequest struct {
	// Least is how many jobs the command counts as, and Most how many it could
	// put to use. Either may be 0 for 1.
	Least, Most int
	// Try takes whatever else the step needs, for at least Least jobs and at most
	// the number offered, and returns that number. It returns 0 to go on waiting.
	// Any goroutine may call it, so it must not block.
	Try func(offered int) int
	// Elsewhere, if set, is tried first, and under the same rules. It takes a place
	// that needs no job, and reports whether it got one.
	Elsewhere func() bool
}

// waitingStep is a step that has given up its jobs until its request is met.
type waitingStep struct {
	ResourceRequest
	slot *Slot
	// isFork is set if the slot is new, and asks only for a spare job.
	isFork bool
	// resumed gets nil, or why the step is not to run.
	resumed chan error
	// observer, if set, has been told of the wait.
	observer Observer
}

// notifyWait tells an Observer of the wait, if there is one.
func (p *waitingStep) notifyWait(to Observer) {
	if p.Try != nil && p.slot.parent == nil {
		p.observer = to
		to.Waits(p.slot.job, true)
	}
}

func (p *waitingStep) end(why error) {
	if p.observer != nil {
		p.observer.Waits(p.slot.job, false)
	}
	p.resumed <- why
}

// Await returns once a request is met, and says how long that took. Meanwhile other
// steps use the slot. A nil Slot waits all the same, and gets no further jobs.
func (s *Slot) Await(ctx context.Context, request ResourceRequest) (time.Duration, error) {
	request.Least = max(request.Least, 1)
	request.Most = max(request.Most, request.Least)
	if request.Elsewhere != nil && request.Elsewhere() {
		return 0, solve.ErrElsewhere
	}
	if (s == nil || request.Most == 1 && s.held > 0) && request.Try(request.Least) > 0 {
		return 0, nil
	}
	began := time.Now()
	if s == nil {
		err := poll(ctx, request)
		return time.Since(began), err
	}
	err := s.send(ctx, &waitingStep{ResourceRequest: request, slot: s})
	waited := time.Since(began)
	s.waited += waited
	return waited, err
}

// Yield gives up the step's jobs, for work that is done elsewhere. Await
// gets one back.
func (s *Slot) Yield(ctx context.Context) {
	if s != nil && s.held > 0 {
		// Without an answer the build is over, which the step will notice.
		_ = s.send(ctx, &waitingStep{slot: s})
	}
}

// send hands the scheduler a request. The empty one is met at once, with no job.
func (s *Slot) send(ctx context.Context, p *waitingStep) error {
	p.resumed = make(chan error, 1)
	select {
	case s.waitRequests <- p:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-p.resumed:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-p.resumed:
		return err
	case s.waitCancels <- p:
		return <-p.resumed
	}
}

func poll(ctx context.Context, request ResourceRequest) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(waitRetry):
			if request.Try(request.Least) > 0 {
				return nil
			}
		}
	}
}

// addWaiting takes a step's jobs and queues its request. It keeps its place in its pool.
func (a *admission) addWaiting(p *waitingStep) {
	if p.isFork {
		a.forks = enqueue(a.forks, p)
		return
	}
	a.releaseHeld(p.slot.held)
	if p.slot.held = 0; p.Try == nil {
		a.resumeWithoutJob(p, nil)
		return
	}
	a.waiting = enqueue(a.waiting, p)
}

// enqueue keeps the most urgent first.
func enqueue(queue []*waitingStep, p *waitingStep) []*waitingStep {
	at := slices.IndexFunc(queue, func(other *waitingStep) bool { return other.slot.priority < p.slot.priority })
	if at < 0 {
		at = len(queue)
	}
	return slices.Insert(queue, at, p)
}

// resume lets the waiting steps go on whose requests can be met, the most urgent
// first. One that lacks only jobs holds back all that come after it.
func (a *admission) resume() {
	a.advancePools()
	a.reserved = false
	a.waiting = slices.DeleteFunc(a.waiting, func(p *waitingStep) bool {
		placed := p.Elsewhere != nil && p.Elsewhere()
		if placed {
			a.resumeWithoutJob(p, solve.ErrElsewhere)
		}
		return placed
	})
	for i := 0; i < len(a.waiting) && !a.reserved; i++ {
		p, alone, held := a.waiting[i], a.running == 0, 0
		for wanted := a.offer(p); held < wanted && a.acquireJob(); {
			held++
		}
		granted := 0
		if a.reserved = held < p.Least && !alone; !a.reserved {
			granted = p.Try(max(held, p.Least))
		}
		p.slot.held = min(held, granted)
		a.releaseJobs(held - p.slot.held)
		if granted > 0 {
			p.end(nil)
			a.waiting = slices.Delete(a.waiting, i, i+1)
			i--
		}
	}
}

// offer is how many jobs a step may have. It gets more than it must only when no
// other step could use them, and then no more than its share.
func (a *admission) offer(p *waitingStep) int {
	if len(a.ready) > 0 || len(a.waiting) > 1 {
		return p.Least
	}
	share := (a.jobs() + a.running) / (a.running + 1)
	return max(p.Least, min(p.Most, share))
}

// jobs is how many there are to share out.
func (a *admission) jobs() int { return cmp.Or(a.limits.Jobs, runtime.GOMAXPROCS(0)) }

// withdraw ends every wait.
func (a *admission) withdraw(why error) {
	for _, p := range a.waiting {
		cmp.Or(p.slot.parent, p.slot).withdrawn = true
		a.resumeWithoutJob(p, why)
	}
	for _, p := range a.forks {
		p.end(why)
	}
	a.waiting, a.forks, a.reserved = nil, nil, false
}

// resumeWithoutJob ends a wait without giving the step a job.
func (a *admission) resumeWithoutJob(p *waitingStep, why error) {
	a.jobless++
	p.end(why)
}
