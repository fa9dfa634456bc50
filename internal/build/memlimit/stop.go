package memlimit

import (
	"cmp"
	"context"
	"slices"
)

// Stoppable lets the budget end a command that is safe to run again, if the running
// commands are about to outgrow it. The command is to run under the returned context.
// After it, end returns 0, or if it was stopped the Request.Least for its next try.
func (s *Share) Stoppable(ctx context.Context) (_ context.Context, end func() (least int64)) {
	// The scheduler preempts a lease itself, and others may be waiting for an overcommitted share.
	if s.endLease != nil || s.overcommitted {
		return ctx, func() int64 { return 0 }
	}
	ctx, cancel := context.WithCancel(ctx)
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	s.stop = cancel
	return ctx, func() int64 {
		cancel()
		b.mu.Lock()
		defer b.mu.Unlock()
		if s.stop = nil; !s.stopped {
			return 0
		}
		return max(s.projected()/int64(s.Threads), s.request.Least, 1)
	}
}

// makeRoom stops commands until the rest will still fit when a stop after the next
// sample would take effect. The smallest go first, having the least work to lose.
// The last one always goes on.
func (b *Budget) makeRoom() {
	var total int64
	var running []*Share
	for s := range b.shares {
		if !s.stopped {
			total, running = total+b.nearTermUse(s), append(running, s)
		}
	}
	slices.SortFunc(running, func(x, y *Share) int {
		if b.peers != nil {
			// Each process has its own view of the sizes, and all must pick the same.
			return y.began.Compare(x.began)
		}
		return cmp.Compare(x.used, y.used)
	})
	left := len(running)
	for _, s := range running {
		if total > b.ceiling() && left > 1 && s.stop != nil {
			s.stop()
			s.stopped, total, left = true, total-b.nearTermUse(s), left-1
		}
	}
}

// nearTermUse is what a command may use two samples from now. One that has a peak on
// record is not expected to pass that.
func (b *Budget) nearTermUse(s *Share) int64 {
	nearTermUse := s.used + 2*s.growth
	if own, _ := b.history.peaks(s.step, s.family); s.used <= own*int64(s.Threads) {
		return min(nearTermUse, own*int64(s.Threads))
	}
	return nearTermUse
}
