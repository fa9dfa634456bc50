package schedule

import (
	"container/heap"
	"time"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// tokenRetry is how often to ask again for a token that another process holds.
const tokenRetry = 20 * time.Millisecond

// Limits bound what runs at once.
type Limits struct {
	// Jobs is the most steps at once. 0 is no limit.
	Jobs int
	// Load, if positive, is the load average that new steps must not exceed.
	Load float64
	// Tokens, if set, must supply one for each step that runs beside another.
	Tokens Tokens
	// Failures is how many steps may fail before no more start. 0 is no limit.
	Failures int
	// ExtraSteps is how many steps may be under way without a job, as while they ask a
	// server. Such a step waits for a job before it runs a command here.
	ExtraSteps int
}

// Tokens is a supply of job slots that is shared with other processes.
type Tokens interface {
	// TryAcquire takes a token if one is free.
	TryAcquire() bool
	// Release gives one back.
	Release()
}

// admission holds the steps that are ready, and alone decides when each starts.
type admission struct {
	limits Limits
	// ready steps already count against their pool.
	ready readyQueue
	pools []pool
	// changedPools are those in which a waiting step may now have room.
	changedPools []graph.PoolID
	// running counts jobs, of which a step with threads is several.
	running int
	tokens  int
	// waiting steps have started, and wait without a job, the most urgent first.
	waiting []*waitingStep
	// forks wait for a spare job, in the same order.
	forks []*waitingStep
	// jobless counts the steps that have started, and neither hold a job nor wait.
	jobless int
	// leases are those asked for and not yet ended, the oldest first.
	leases []*lease
	// reserved is set when the next jobs to come free are for one of them.
	reserved bool
	// headroom is how many more steps the load average allows in this round.
	headroom int
	// needsToken is set when only a token was lacking.
	needsToken bool
}

type pool struct {
	depth, used int
	waiting     readyQueue
}

func newAdmission(limits Limits, pools []graph.Pool) *admission {
	a := &admission{limits: limits, pools: make([]pool, len(pools))}
	for id := range pools {
		a.pools[id].depth = pools[id].Depth
	}
	return a
}

func (a *admission) add(id graph.StepID, poolID graph.PoolID, priority int64) {
	if p := &a.pools[poolID]; p.depth > 0 {
		heap.Push(&p.waiting, readyStep{id, priority})
		a.changedPools = append(a.changedPools, poolID)
	} else {
		heap.Push(&a.ready, readyStep{id, priority})
	}
}

// beginRound precedes a series of calls to next. The load average lags, so it
// is read once, and each step that starts counts as one more.
func (a *admission) beginRound() {
	a.needsToken = false
	if a.limits.Load > 0 {
		a.headroom = int(min(a.limits.Load-loadAverage(), 1<<30))
	}
}

// advancePools makes ready the steps that their pools have room for.
func (a *admission) advancePools() {
	for _, id := range a.changedPools {
		for p := &a.pools[id]; p.used < p.depth && len(p.waiting) > 0; p.used++ {
			heap.Push(&a.ready, heap.Pop(&p.waiting))
		}
	}
	a.changedPools = a.changedPools[:0]
}

// next returns a step that may start now, and the jobs that it counts as until
// release: one, or none if it starts jobless. With nothing started, any ready step may.
func (a *admission) next() (step graph.StepID, jobs int, ok bool) {
	a.advancePools()
	switch {
	case len(a.ready) == 0 || len(a.waiting) >= maxWaiting || a.limits.ExtraSteps > 0 && a.jobless >= a.limits.ExtraSteps:
		return graph.NoStep, 0, false
	case !a.reserved && a.acquireJob():
		jobs = 1
	case len(a.waiting) < a.limits.ExtraSteps:
		a.jobless++
	default:
		return graph.NoStep, 0, false
	}
	step = a.ready[0].step
	heap.Pop(&a.ready)
	return step, jobs, true
}

// acquireJob counts one more job, if the limits allow.
func (a *admission) acquireJob() bool {
	if a.running > 0 && !a.takeSlot() {
		return false
	}
	a.running++
	a.headroom--
	return true
}

func (a *admission) releaseJobs(jobs int) {
	a.running -= jobs
	a.headroom += jobs
	for ; a.tokens > max(a.running-1, 0); a.tokens-- {
		a.limits.Tokens.Release()
	}
}

// releaseHeld frees a step's jobs, or, if it had none, its place among the jobless.
func (a *admission) releaseHeld(jobs int) {
	if a.releaseJobs(jobs); jobs == 0 {
		a.jobless--
	}
}

func (a *admission) takeSlot() bool {
	switch limits := &a.limits; {
	case limits.Jobs > 0 && a.running >= limits.Jobs, limits.Load > 0 && a.headroom <= 0:
		return false
	case limits.Tokens == nil:
		return true
	case limits.Tokens.TryAcquire():
		a.tokens++
		return true
	}
	a.needsToken = true
	return false
}

// release frees what a step held, whether it succeeded or not.
func (a *admission) release(poolID graph.PoolID, jobs int) {
	a.releaseHeld(jobs)
	if p := &a.pools[poolID]; p.depth > 0 {
		p.used--
		a.changedPools = append(a.changedPools, poolID)
	}
}

// retry fires when next is worth calling although no step has ended.
func (a *admission) retry() <-chan time.Time {
	if a.needsToken {
		return time.After(tokenRetry)
	}
	if len(a.waiting) > 0 || len(a.leases) > 0 || len(a.forks) > 0 {
		return time.After(waitRetry)
	}
	return nil
}

type readyStep struct {
	step     graph.StepID
	priority int64
}

// readyQueue is a heap: highest priority first, then in the front end's order.
type readyQueue []readyStep

func (q readyQueue) Len() int      { return len(q) }
func (q readyQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *readyQueue) Push(x any)   { *q = append(*q, x.(readyStep)) }

func (q readyQueue) Less(i, j int) bool {
	if q[i].priority != q[j].priority {
		return q[i].priority > q[j].priority
	}
	return q[i].step < q[j].step
}

func (q *readyQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
