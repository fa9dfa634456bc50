package verify

import (
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/saggar-build/saggar/internal/build/schedule"
)

// pass calls work for the chosen steps, in the graph's order and within its
// pools, and returns when all are done. It starts no more once ctx has ended.
func (v *verifier) pass(ctx context.Context, title string, choose func(*step) bool, work func(*step)) {
	var progress schedule.Progress
	chosen, done := map[*step]bool{}, map[*step]chan struct{}{}
	for _, s := range v.steps {
		done[s] = make(chan struct{})
		if chosen[s] = choose(s); chosen[s] {
			progress.Total++
		}
	}
	if progress.Total == 0 || ctx.Err() != nil {
		return
	}
	v.Say(title)
	jobs, pools := slots(v.Jobs), make([]*semaphore.Weighted, len(v.Graph.Pools))
	for i, pool := range v.Graph.Pools {
		pools[i] = slots(pool.Depth)
	}
	var notifying sync.Mutex
	notify := func(s *step, count *int, observe func(*schedule.Event)) {
		notifying.Lock()
		defer notifying.Unlock()
		*count++
		observe(&schedule.Event{Job: &s.job, Start: time.Now(), Progress: progress})
	}
	var all sync.WaitGroup
	for _, s := range v.steps {
		all.Go(func() {
			defer close(done[s])
			for _, before := range s.after {
				<-done[before]
			}
			for _, limit := range []*semaphore.Weighted{pools[s.job.Traits.Pool], jobs} {
				if !chosen[s] || limit.Acquire(ctx, 1) != nil {
					return
				}
				defer limit.Release(1)
			}
			notify(s, &progress.Started, v.Observer.Started)
			work(s)
			notify(s, &progress.Finished, v.Observer.Finished)
		})
	}
	all.Wait()
	v.Observer.Ended(progress)
}

// slots returns a semaphore of size n, or an unlimited one for 0.
func slots(n int) *semaphore.Weighted {
	if n == 0 {
		n = math.MaxInt
	}
	return semaphore.NewWeighted(int64(n))
}
