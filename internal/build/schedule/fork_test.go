package schedule

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/build/graph"
)

func TestForksGetOnlySpareJobs(t *testing.T) {
	a := newAdmission(Limits{Jobs: 2}, []graph.Pool{{}})
	a.acquireJob()
	a.add(0, 0, 0)
	fork := &waitingStep{slot: &Slot{}, isFork: true, resumed: make(chan error, 1)}
	a.addWaiting(fork)
	if a.grantForks(); len(fork.resumed) > 0 {
		t.Fatal("it took the job of a step that was ready")
	}
	_, jobs, _ := a.next()
	if a.grantForks(); len(fork.resumed) > 0 {
		t.Fatal("it took a third job")
	}
	a.release(0, jobs)
	if a.grantForks(); len(fork.resumed) == 0 || a.running != 2 {
		t.Fatalf("it did not get the spare job: %d run", a.running)
	}
}

// countedTokens is a jobserver. Only the scheduler's goroutine uses it.
type countedTokens struct{ free int }

func (c *countedTokens) Release() { c.free++ }

func (c *countedTokens) TryAcquire() bool {
	if c.free == 0 {
		return false
	}
	c.free--
	return true
}

// Each step shares its commands between its own job and its forks. Memory is for fewer.
func TestForksKeepWithinTheLimitsAndEnd(t *testing.T) {
	t.Chdir(t.TempDir())
	round := 0
	rapid.Check(t, func(t *rapid.T) {
		round++
		tokens, memory := rapid.IntRange(0, 3).Draw(t, "tokens"), int32(rapid.IntRange(1, 4).Draw(t, "memory"))
		server := &countedTokens{tokens}
		w := &world{t: t, limits: Limits{Jobs: rapid.IntRange(1, 4).Draw(t, "jobs")}}
		most := int32(w.limits.Jobs)
		if rapid.Bool().Draw(t, "jobserver") {
			w.limits.Tokens, most = server, min(most, int32(tokens)+1)
		}
		var withJobs, withMemory atomic.Int32
		takeMemory := func(int) int {
			if withMemory.Add(1) <= memory {
				return 1
			}
			withMemory.Add(-1)
			return 0
		}
		command := func(ctx context.Context, slot *Slot) {
			if _, err := slot.Await(ctx, ResourceRequest{Try: takeMemory}); err != nil {
				t.Error(err)
			}
			if now := withJobs.Add(1); now > most {
				t.Errorf("%d commands run, with %d jobs", now, most)
			}
			runtime.Gosched()
			withJobs.Add(-1)
			withMemory.Add(-1)
		}
		for i := range rapid.IntRange(1, 4).Draw(t, "steps") {
			forks := rapid.IntRange(0, 3).Draw(t, "forks")
			w.steps = append(w.steps, testStep{output: fmt.Sprint(round, "-", i), runIn: func(ctx context.Context, slot *Slot) {
				asking, cancel := context.WithCancel(ctx)
				var others sync.WaitGroup
				for range forks {
					others.Go(func() {
						if fork, end, err := slot.Fork(asking); err == nil {
							command(ctx, fork)
							end()
						} else if !errors.Is(err, context.Canceled) {
							t.Error(err)
						}
					})
				}
				command(ctx, slot)
				slot.Yield(ctx)
				command(ctx, slot)
				cancel()
				others.Wait()
			}})
		}
		if w.check(w.build(t.Context())); server.free != tokens {
			t.Errorf("%d of %d tokens came back", server.free, tokens)
		}
	})
}
