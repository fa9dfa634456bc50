package memlimit

import (
	"context"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/engine/solve"
)

const mega = 1 << 20

type memo map[digest.Digest][]byte

func (m memo) Memo(key digest.Digest) ([]byte, bool) { return m[key], m[key] != nil }

func (m memo) PutMemo(key digest.Digest, value []byte) error {
	m[key] = value
	return nil
}

// fake is a machine whose processes use what a test says.
type fake struct {
	total int64
	using map[int]usage
}

func (f *fake) limits() string { return "" }

func (f *fake) measures() bool { return true }

func (f *fake) free() int64 {
	free := f.total
	for _, used := range f.using {
		free -= used.memory
	}
	return free
}

func (f *fake) measure(roots []int) (usages []usage) {
	for _, root := range roots {
		usages = append(usages, f.using[root])
	}
	return usages
}

// rig is a Budget that takes samples only when told to.
type rig struct {
	*Budget
	fake *fake
}

func newRig(limit int64, stored memo) rig {
	r := rig{New(limit, "/build", stored), &fake{total: 1 << 40, using: map[int]usage{}}}
	r.machine, r.watching = r.fake, new(time.Timer)
	return r
}

// start returns nil if the step has to wait.
func (r rig) start(request solve.Request) *Share {
	s := r.newShare(request)
	if s.try(max(request.Threads, request.MostThreads, 1)) == 0 {
		s.Release()
		return nil
	}
	s.began = time.Now()
	s.Started(len(r.shares))
	return s
}

func (r rig) ran(request solve.Request, peak int64) {
	s := r.start(request)
	s.Learn(peak, false)
	s.Release()
}

func (r rig) samples(n int) {
	for range n {
		r.sample()
	}
}

// expect checks how many more new steps like need there is room for.
func (r rig) expect(t *testing.T, request solve.Request, want int) {
	t.Helper()
	idleSamples, got := r.idleSamples, 0
	for ; got < 100; got++ {
		request.Name = "new" + strconv.Itoa(got)
		s := r.start(request)
		if s == nil {
			break
		}
		defer func() { s.Release(); r.idleSamples = idleSamples }()
	}
	if got != want {
		t.Errorf("room for %d of %+v, want %d", got, request, want)
	}
}

func TestStepsOfKnownSizeStartExactlyWhenTheyFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes, stored := rapid.SliceOfN(rapid.Int64Range(20, 900), 1, 12).Draw(t, "sizes"), memo{}
		first := newRig(0, stored)
		for i, size := range sizes {
			first.ran(solve.Request{Name: strconv.Itoa(i), Rule: "cc"}, size*mega)
		}
		first.Close()
		limit, used := rapid.Int64Range(1, 3000).Draw(t, "limit"), int64(0)
		second := newRig(limit*mega, stored)
		for i, size := range sizes {
			started := second.start(solve.Request{Name: strconv.Itoa(i), Rule: "cc"}) != nil
			if started != (i == 0 || used+size <= limit) {
				t.Fatalf("step %d: started is %v with %d in use", i, started, used)
			}
			if started {
				used += size
			}
		}
	})
}

func TestARulesHistoryReplacesTheEstimate(t *testing.T) {
	r, compile := newRig(0, memo{}), solve.Request{Name: "a", Rule: "cc", Estimate: 500 * mega}
	r.fake.total = 1100 * mega
	r.expect(t, compile, 2)
	failed := r.start(compile)
	failed.Learn(mega, true)
	failed.Release()
	r.expect(t, compile, 2)
	r.ran(compile, 200*mega)
	r.expect(t, compile, 5)
	r.expect(t, solve.Request{Rule: "other"}, 1)
}

func TestRunningStepsCorrectThePrediction(t *testing.T) {
	r, step := newRig(0, memo{}), solve.Request{Name: "a", Rule: "run"}
	r.fake.total = 1100 * mega
	r.start(step)
	r.fake.using[1] = usage{memory: 100 * mega, busy: true}
	r.samples(3)
	r.expect(t, step, 0)
	r.samples(settledAfter)
	r.expect(t, step, 9)
	// While it grows, half as much again is expected, whatever its rule has shown.
	r.ran(solve.Request{Name: "b", Rule: "run"}, 50*mega)
	r.fake.using[1] = usage{memory: 200 * mega, busy: true}
	r.samples(1)
	r.expect(t, step, 2)
}

func TestUnderALimitSmallStepsLowerNoOtherEstimate(t *testing.T) {
	stored := memo{}
	r, script, compile := newRig(1000*mega, stored), solve.Request{Name: "a", Rule: "run"}, solve.Request{Name: "b", Rule: "cc", Estimate: 300 * mega}
	for _, output := range []string{"new0", "new1"} {
		r.ran(solve.Request{Name: output, Rule: "run"}, mega)
	}
	r.ran(compile, mega)
	r.Close()
	r = newRig(1000*mega, stored)
	// Two that have a history, and one that has none.
	r.expect(t, script, 3)
	r = newRig(1000*mega, memo{})
	r.ran(compile, mega)
	r.expect(t, compile, 3)
	r.ran(compile, 400*mega)
	r.expect(t, compile, 2)
}

// Steps of any size grow at a steady pace, each thought to be small.
func TestStepsThatOutgrowTheLimitAreStoppedInTime(t *testing.T) {
	const limit = 1000 * mega
	type step struct {
		request    solve.Request
		size, pace int64
		share      *Share
		ctx        context.Context
		end        func() int64
	}
	rapid.Check(t, func(t *rapid.T) {
		r, left := newRig(limit, memo{}), map[int]*step{}
		count := rapid.IntRange(2, 12).Draw(t, "steps")
		for i := range count {
			left[i+1] = &step{
				request: solve.Request{Name: strconv.Itoa(i), Rule: "cc", Estimate: 60 * mega},
				size:    rapid.Int64Range(1, 950).Draw(t, "size") * mega, pace: rapid.Int64Range(5, 20).Draw(t, "pace") * mega,
			}
		}
		for tick := 0; len(left) > 0; tick++ {
			for pid := 1; pid <= count; pid++ {
				switch s, used := left[pid], r.fake.using[pid].memory; {
				case s == nil:
				case s.share == nil:
					if s.share = r.start(s.request); s.share != nil {
						s.share.Started(pid)
						s.ctx, s.end = s.share.Stoppable(context.Background())
					}
				case s.ctx.Err() == nil && used < s.size:
					r.fake.using[pid] = usage{memory: min(used+s.pace, s.size), busy: true}
				default:
					if s.request.Least = s.end(); s.request.Least == 0 {
						s.share.Learn(s.size, false)
						delete(left, pid)
					}
					s.share.Release()
					s.share = nil
					delete(r.fake.using, pid)
				}
			}
			if used := r.fake.total - r.fake.free(); used > limit || tick > 10000 {
				t.Fatalf("%dM in use at tick %d", used/mega, tick)
			}
			r.sample()
		}
	})
}

func TestWhatIsFreeIsALimit(t *testing.T) {
	r, compile := newRig(0, memo{}), solve.Request{Name: "a", Rule: "cc", Estimate: 300 * mega}
	r.fake.total = 1000 * mega
	r.start(compile)
	r.fake.using[1] = usage{memory: 150 * mega}
	r.samples(2)
	r.expect(t, compile, 2)
	r.fake.using[99] = usage{memory: 300 * mega}
	r.samples(1)
	r.expect(t, compile, 1)
}

func TestOnlyIdleStepsLetOneMoreStart(t *testing.T) {
	r, step := newRig(mega, memo{}), solve.Request{Name: "a", Rule: "run"}
	r.start(step)
	r.fake.using[1] = usage{memory: 50 * mega, busy: true}
	r.samples(2 * stalledAfter)
	r.expect(t, step, 0)
	r.fake.using[1] = usage{memory: 50 * mega}
	r.samples(stalledAfter)
	r.expect(t, step, 1)
}

func TestAStepRunsAlone(t *testing.T) {
	r, small := newRig(0, memo{}), solve.Request{Name: "a", Rule: "cc", Estimate: mega}
	other := r.start(small)
	alone := r.newShare(solve.Request{Name: "b", Rule: "cc", Estimate: mega, Alone: true})
	if alone.try(1) != 0 {
		t.Fatal("it started beside another")
	}
	r.expect(t, small, 0)
	other.Release()
	r.expect(t, small, 0)
	if alone.try(1) != 1 {
		t.Fatal("it did not start by itself")
	}
	r.expect(t, small, 0)
	alone.Release()
	r.expect(t, small, 100)
}

func TestThreadsNeedMemory(t *testing.T) {
	r := newRig(1000*mega, memo{})
	if s := r.start(solve.Request{Name: "a", Rule: "nvcc", Estimate: 300 * mega, MostThreads: 8}); s.Threads != 3 {
		t.Errorf("got %d threads, want 3", s.Threads)
	}
	r.expect(t, solve.Request{Rule: "cc", Estimate: 50 * mega}, 2)
	r.expect(t, solve.Request{Rule: "cc", Estimate: 50 * mega, Threads: 2}, 1)
}

func TestADamagedHistoryStopsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stored := memo{}
		r := newRig(0, stored)
		stored[r.history.key()] = rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")
		r.ran(solve.Request{Name: "a", Rule: "cc"}, 99*mega)
		r.Close()
		if own, _ := newRig(0, stored).history.peaks(stepKey("a"), 0); own != 99*mega {
			t.Fatalf("read back %d", own)
		}
	})
}

func TestABorrowedShareHasToFit(t *testing.T) {
	r := newRig(1000*mega, memo{})
	borrow := func(estimate int64, offered int) int {
		return r.newShare(solve.Request{Estimate: estimate}).tryIdle(offered)
	}
	if borrow(1001*mega, 1) > 0 {
		t.Error("one that is too large ran, as nothing else did")
	}
	if threads := borrow(400*mega, 4); threads != 2 {
		t.Errorf("it got %d threads", threads)
	}
	if r.idleSamples = stalledAfter; borrow(400*mega, 1) > 0 {
		t.Error("one that is too large ran, as the others were idle")
	}
	if r.newShare(solve.Request{Alone: true}); borrow(mega, 1) > 0 {
		t.Error("one ran while a step waited to run alone")
	}
}
