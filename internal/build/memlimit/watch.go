package memlimit

import "time"

const (
	samplePeriod = 100 * time.Millisecond
	// A step that has not grown for this many samples is taken to be full size.
	// A compiler pauses between phases, so a driver's estimate stands for longer.
	settledAfter, estimateSettledAfter = 10, 50
	// stalledAfter is how many samples the running steps must do nothing for
	// before one more starts that does not fit.
	stalledAfter = 150
)

// machine is what the system tells of memory.
type machine interface {
	// free is how many more bytes our processes can take.
	free() int64
	// limits is the same for the processes that are under the same ones.
	limits() string
	// measures reports whether measure works here.
	measures() bool
	// measure returns what each root uses, with all that it has started. Calls
	// do not overlap.
	measure(roots []int) []usage
}

type usage struct {
	memory int64
	busy   bool
}

// familyUsage is what a family's running steps use, for each thread.
type familyUsage struct {
	peak int64
	// settled is set when one of them has stopped growing.
	settled bool
}

func (s *Share) settled() bool {
	return s.steady >= estimateSettledAfter || s.request.Estimate == 0 && s.steady >= settledAfter
}

// projected allows for the growth of a step that is still growing.
func (s *Share) projected() int64 {
	if s.steady >= settledAfter {
		return s.peak
	}
	return s.peak + s.peak/2
}

func (b *Budget) noteFamily(s *Share) {
	seen := b.families[s.family]
	b.families[s.family] = familyUsage{max(seen.peak, s.projected()/int64(s.Threads)), seen.settled || s.settled()}
}

// watch keeps samples coming for as long as commands run.
func (b *Budget) watch() {
	if b.watching != nil {
		return
	}
	b.watching = time.AfterFunc(samplePeriod, func() {
		b.sample()
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.watching = nil; len(b.shares) > 0 {
			b.watch()
		} else {
			b.capacity = 0
		}
	})
}

// sample measures the running commands, and what is free beside them.
func (b *Budget) sample() {
	var shares []*Share
	var roots []int
	b.mu.Lock()
	for s := range b.shares {
		// A command that is over within a sample is not worth the look.
		if s.root != 0 && s.seen {
			shares, roots = append(shares, s), append(roots, s.root)
		}
		s.seen = true
	}
	b.mu.Unlock()
	var usages []usage
	if len(roots) > 0 && b.machine.measures() {
		usages = b.machine.measure(roots)
	}
	capacity := b.machine.free()
	b.exclusively(func() { b.update(shares, usages, capacity) })
}

func (b *Budget) update(shares []*Share, usages []usage, capacity int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.families = map[uint64]familyUsage{}
	busy := len(usages) == 0
	for i, used := range usages {
		s := shares[i]
		if _, running := b.shares[s]; !running {
			continue
		}
		capacity, busy = capacity+used.memory, busy || used.busy
		s.used, s.growth = used.memory, max(used.memory-s.used, 0)
		if s.peak, s.steady = max(s.peak, used.memory), s.steady+1; s.peak > s.mark+s.mark/20+1<<20 {
			s.mark, s.steady = s.peak, 0
		}
		b.noteFamily(s)
	}
	b.capacity = max(capacity, 1)
	b.exchange()
	b.makeRoom()
	// A step that polls for another is busy now and then.
	if b.idleSamples++; busy {
		b.idleSamples = max(b.idleSamples-4, 0)
	}
}
