package memlimit

import (
	"testing"

	"github.com/saggar-build/saggar/internal/engine/actionlock"
	"github.com/saggar-build/saggar/internal/engine/solve"
)

// launchers returns the budgets of processes that share a home, a machine and a limit.
func launchers(t *testing.T, count int, limit int64) (rigs []rig) {
	home, stored, claims := t.TempDir(), memo{}, actionlock.Open("")
	for range count {
		r := newRig(limit, stored)
		if r.ShareWithPeers(home, claims); len(rigs) > 0 {
			r.fake, r.machine = rigs[0].fake, rigs[0].fake
		}
		t.Cleanup(func() { _ = r.peers.file.Close() })
		rigs = append(rigs, r)
	}
	return rigs
}

func (r rig) ask(name string, alone bool) *ListedShare {
	return &ListedShare{Share: r.newShare(solve.Request{Name: name, Rule: "cc", Estimate: 400 * mega, Alone: alone})}
}

func TestPeersShareOneBudget(t *testing.T) {
	rigs := launchers(t, 3, 1000*mega)
	a, b, c := rigs[0].ask("a", false), rigs[1].ask("b", false), rigs[2].ask("c", false)
	if !a.try(1) || !b.try(1) || c.try(1) || rigs[2].PeerThreads() != 2 {
		t.Fatal("two fit, and three do not")
	}
	// A killed process leaves its listing, and loses its claim.
	if a.freeSlot(); !c.try(1) {
		t.Fatal("a process that is gone still counts")
	}
}

func TestPeersMakeWayForOneThatRunsAlone(t *testing.T) {
	rigs := launchers(t, 3, 1<<40)
	a, alone, c := rigs[0].ask("a", false), rigs[1].ask("b", true), rigs[2].ask("c", false)
	if !a.try(1) || alone.try(1) || c.try(1) {
		t.Fatal("none starts while it waits")
	}
	if a.Release(); c.try(1) || !alone.try(1) || c.try(1) {
		t.Fatal("it is next, and runs alone")
	}
	if alone.Release(); !c.try(1) {
		t.Fatal("the others go on after it")
	}
}

func TestOfPeersThatOutgrowTheBudgetTheLaterStops(t *testing.T) {
	rigs := launchers(t, 2, 1000*mega)
	var shares []*ListedShare
	for pid, r := range rigs {
		s := r.ask(string(rune('a'+pid)), false)
		s.try(1)
		s.Started(pid + 1)
		s.Stoppable(t.Context())
		shares, r.fake.using[pid+1] = append(shares, s), usage{memory: 600 * mega, busy: true}
	}
	for range 4 {
		rigs[0].sample()
		rigs[1].sample()
	}
	if shares[0].stopped || !shares[1].stopped {
		t.Errorf("stopped: the first %v, the second %v", shares[0].stopped, shares[1].stopped)
	}
}
