package memlimit

import (
	"context"
	"time"

	"github.com/saggar-build/saggar/internal/engine/solve"
)

// admitRetry is how often a command that waits for other processes looks again.
const admitRetry = 40 * time.Millisecond

// peers are the other processes that a Budget is shared with. Their commands count
// as shares of this one, by what the ledger says. Each process admits and stops only
// its own, by the same rules.
type peers struct {
	*ledger
	pool uint64
	// slots has those of this process's shares.
	slots map[*Share]int
	// running and alone are as of the last reading.
	running, alone int
}

// ShareWithPeers makes one budget of this and of the others that do so in a home.
// It must come before any other use.
func (b *Budget) ShareWithPeers(home string, claims solve.Claims) {
	if l := openLedger(home, claims); l != nil {
		b.peers = &peers{ledger: l, pool: stepKey(b.machine.limits()) | 1, slots: map[*Share]int{}}
	}
}

// exclusively runs work while no peer admits a command, or stores its history.
func (b *Budget) exclusively(work func()) {
	if b.peers != nil {
		defer b.peers.lock()()
	}
	work()
}

// exchange lists this process's shares, and puts those of the peers in place of
// their last ones. It needs both locks.
func (b *Budget) exchange() {
	p := b.peers
	if p == nil {
		return
	}
	for s := range b.shares {
		if s.peer != nil {
			delete(b.shares, s)
		}
	}
	listings, before := p.read(p.pool), p.running
	for _, slot := range p.slots {
		delete(listings, slot)
	}
	b.alone, p.alone, p.running = b.alone-p.alone, 0, 0
	for _, entry := range listings {
		if entry.Alone {
			b.alone, p.alone = b.alone+1, p.alone+1
		}
		if entry.Threads > 0 {
			b.shares[peerShare(entry)], p.running = struct{}{}, p.running+1
		}
	}
	if p.running < before {
		// One that has ended has added to it.
		b.history.reload()
	}
	if p.running > 0 || before > 0 {
		b.capacity, b.families = max(b.machine.free(), 1), map[uint64]familyUsage{}
		for s := range b.shares {
			b.capacity += s.used
			b.noteFamily(s)
		}
	}
	b.list()
}

func peerShare(entry listing) *Share {
	s := &Share{
		peer: &entry, Threads: int(entry.Threads), step: entry.Step, family: entry.Family, began: time.Unix(0, entry.Began),
		request: solve.Request{Estimate: entry.Estimate}, steady: int(entry.Steady),
		peak: entry.Peak, used: entry.Used, growth: entry.Growth, stopped: entry.Stopped,
	}
	if entry.Stoppable {
		s.stop = func() {}
	}
	return s
}

func (b *Budget) list() {
	for s, slot := range b.peers.slots {
		entry := listing{
			Pool: b.peers.pool, Step: s.step, Family: s.family, Began: s.began.UnixNano(), Steady: int64(s.steady),
			Peak: s.peak, Used: s.used, Growth: s.growth, Estimate: s.request.Estimate,
			Alone: s.request.Alone, Stoppable: s.stop != nil, Stopped: s.stopped,
		}
		if _, running := b.shares[s]; running {
			entry.Threads, entry.Expected = int64(s.Threads), b.expected(s)
		}
		b.peers.write(slot, entry)
	}
}

// PeerThreads counts the threads of the commands that the peers are running now.
func (b *Budget) PeerThreads() (threads int) {
	b.exclusively(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.exchange()
		for s := range b.shares {
			if s.peer != nil {
				threads += s.Threads
			}
		}
	})
	return threads
}

// ListedShare is a Share that the peers know of.
type ListedShare struct {
	*Share
	freeSlot func()
}

// AdmitAmongPeers is Admit for a command that no scheduler runs. It has jobs for
// up to offered threads.
func (b *Budget) AdmitAmongPeers(ctx context.Context, request solve.Request, offered int) (*ListedShare, error) {
	s, start := &ListedShare{Share: b.newShare(request)}, time.Now()
	for !s.try(max(offered, request.Threads, 1)) {
		select {
		case <-ctx.Done():
			s.Release()
			return nil, ctx.Err()
		case <-time.After(admitRetry):
			s.Waited = time.Since(start)
		}
	}
	return s, nil
}

func (s *ListedShare) try(offered int) (admitted bool) {
	b := s.budget
	b.exclusively(func() {
		b.mu.Lock()
		if b.peers != nil && s.freeSlot == nil {
			b.peers.slots[s.Share], s.freeSlot = b.peers.take()
		}
		// Without its monotonic part, the time compares as the peers read it.
		s.began = time.Now().Round(0)
		b.exchange()
		b.mu.Unlock()
		if admitted = s.Share.try(offered) > 0; admitted && b.peers != nil {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.list()
		}
	})
	return admitted
}

// Learn also stores the history at once, with what the peers have added to it.
func (s *ListedShare) Learn(largest int64, failed bool) {
	b := s.budget
	b.exclusively(func() {
		b.mu.Lock()
		b.history.reload()
		b.mu.Unlock()
		s.Share.Learn(largest, failed)
		b.Close()
	})
}

// Release also frees the share's slot.
func (s *ListedShare) Release() {
	s.Share.Release()
	if b := s.budget; s.freeSlot != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.peers.write(b.peers.slots[s.Share], listing{})
		delete(b.peers.slots, s.Share)
		s.freeSlot()
	}
}

// reload has the history read again, unless it holds news of its own.
func (h *history) reload() {
	if !h.changed {
		h.steps = nil
	}
}
