package schedule

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/engine/solve"
)

// waitOne starts a step and makes it wait. It takes all that it is offered.
func waitOne(a *admission, least, most int) *Slot {
	a.acquireJob()
	slot := &Slot{held: 1}
	a.addWaiting(&waitingStep{ResourceRequest: ResourceRequest{Least: least, Most: most, Try: func(offered int) int { return offered }}, slot: slot, resumed: make(chan error, 1)})
	a.resume()
	return slot
}

func TestThreadsGetOnlySpareJobs(t *testing.T) {
	for _, c := range []struct{ jobs, others, ready, want int }{
		{jobs: 8, want: 4}, {jobs: 1, want: 1}, {jobs: 3, others: 1, want: 2},
		{jobs: 8, others: 3, want: 2}, {jobs: 8, others: 7, want: 1}, {jobs: 8, ready: 1, want: 1},
	} {
		a := newAdmission(Limits{Jobs: c.jobs}, []graph.Pool{{}})
		a.running = c.others
		for range c.ready {
			a.add(0, 0, 0)
		}
		if slot := waitOne(a, 1, 4); slot.held != c.want || a.running != c.others+c.want {
			t.Errorf("%+v: holds %d of %d", c, slot.held, a.running)
		}
	}
}

func TestACommandsOwnThreadsCountAsJobs(t *testing.T) {
	a := newAdmission(Limits{Jobs: 4}, []graph.Pool{{}})
	first, second := waitOne(a, 3, 3), waitOne(a, 3, 3)
	a.add(0, 0, 0)
	if _, _, started := a.next(); started || first.held != 3 || second.held != 0 {
		t.Fatalf("they hold %d and %d, and another started: %v", first.held, second.held, started)
	}
	a.release(0, first.held)
	a.resume()
	if _, _, started := a.next(); !started || second.held != 3 {
		t.Fatalf("the second holds %d, and another started: %v", second.held, started)
	}
}

func TestAJustEditedStepFollowsTheLongestPath(t *testing.T) {
	w := newWorld(t, "a: src", "b: src", "edited: own", "long: src", "end: long")
	w.write("own", "1")
	w.expect("long a b edited end")
	w.write("own", "2")
	w.stale = func(string) string { return "it is stale" }
	w.limits.Jobs = 2
	w.check(w.build(t.Context()))
	if got := strings.Join(w.ran[:2], " "); !strings.Contains(got, "edited") {
		t.Errorf("%s ran first", got)
	}
}

func TestExtraStepsNeedNoJob(t *testing.T) {
	a := newAdmission(Limits{Jobs: 1, ExtraSteps: 2}, []graph.Pool{{}})
	for range 5 {
		a.add(0, 0, 0)
	}
	start := func() (held []int) {
		for _, jobs, ok := a.next(); ok; _, jobs, ok = a.next() {
			held = append(held, jobs)
		}
		return held
	}
	if held := start(); !slices.Equal(held, []int{1, 0, 0}) {
		t.Fatalf("the first steps hold %v", held)
	}
	free := false
	waiting := &waitingStep{slot: &Slot{}, resumed: make(chan error, 1), ResourceRequest: ResourceRequest{
		Least: 1, Try: func(offered int) int { return offered }, Elsewhere: func() bool { return free },
	}}
	a.addWaiting(waiting)
	if a.resume(); len(waiting.resumed) > 0 {
		t.Fatal("a second step got the only job")
	}
	if held := start(); !slices.Equal(held, []int{0}) {
		t.Fatalf("the steps that replace it hold %v", held)
	}
	free = true
	if a.resume(); len(waiting.resumed) == 0 || !errors.Is(<-waiting.resumed, solve.ErrElsewhere) || a.running != 1 {
		t.Fatalf("it did not go elsewhere, or took a job: %d run", a.running)
	}
}
