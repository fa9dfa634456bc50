package engine_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
)

// run solves one command, with no manifest and no scheduler, and checks its actions.
func (w *world) run(results string) *engine.Result {
	w.t.Helper()
	r, err := w.Run(w.t.Context(), &plan.Invocation{Command: "copy", Outputs: []string{"out"}, Hermetic: true}, solve.Unlimited{})
	var got []string
	for _, a := range r.Actions {
		got = append(got, string(a.Result))
	}
	if err != nil || strings.Join(got, " ") != results {
		w.t.Fatalf("the actions are %v, want %s (missed: %s; uncached: %s; error: %v)", got, results, r.Missed, r.Uncached, err)
	}
	return r
}

func TestResultsFollowWhatWasRead(t *testing.T) {
	w := newWorld(t)
	w.run("ran")
	w.write("two")
	if r := w.run("ran"); !strings.Contains(r.Missed, "differs from every cached run") {
		t.Errorf("it missed because %q", r.Missed)
	}
	w.write("one")
	r := w.run("cached")
	if printed, _ := r.Output.Bytes(); w.read("out") != "one" || string(printed) != "copied" || len(w.ran) != 2 {
		t.Errorf("the hit gave %q and printed %q, after %d runs", w.read("out"), printed, len(w.ran))
	}
}

func TestAnInputThatChangesMidRunIsNotCached(t *testing.T) {
	w := newWorld(t)
	w.during = func(*action.Outcome) {
		// A file's time may be a tick behind the clock, in which no real command starts and reads it.
		for start := time.Now(); !files.Lstat(filepath.Join(w.dir, "in")).ChangedDuring(start, time.Now()); {
			w.write("two")
		}
	}
	if r := w.run("ran"); !strings.Contains(r.Uncached, "changed while the step ran") || w.Planner.Unmet(r.Conditions) == "" {
		t.Errorf("it is uncached because %q, and stale because %q", r.Uncached, w.Planner.Unmet(r.Conditions))
	}
	if w.run("ran"); w.read("out") != "two" {
		t.Errorf("the output is %q", w.read("out"))
	}
}

func TestAFailureIsNotCached(t *testing.T) {
	w := newWorld(t)
	w.during = func(outcome *action.Outcome) { outcome.ExitCode = 1 }
	if r := w.run("failed"); !r.Failed() || len(r.Products) > 0 {
		t.Errorf("the result is %+v", r)
	}
	w.run("ran")
}

func TestAKilledStepRunsAgain(t *testing.T) {
	w := newWorld(t)
	w.during = func(outcome *action.Outcome) { outcome.ExitCode = 128 + 9 }
	if r := w.run("abandoned ran"); r.Failed() || r.Actions[0].CPU != time.Second {
		t.Errorf("the result is %+v", r)
	}
	w.run("cached")
}

func TestAPartlyObservedRunStandsUncached(t *testing.T) {
	w := newWorld(t)
	w.during = func(outcome *action.Outcome) { outcome.Observed = false }
	w.run("ran")
	w.run("ran")
}

func TestAStepThatNeedsPrivilegesFallsBackOnTheShell(t *testing.T) {
	w := newWorld(t)
	w.during = func(outcome *action.Outcome) { outcome.Privileged = "/bin/sudo" }
	if r := w.run("ran"); r.Opaque == nil || len(w.ran) != 2 || w.ran[1].Observe || w.ran[1].Offline {
		t.Errorf("it is opaque because %v, and ran as %+v", r.Opaque, w.ran)
	}
}

func TestACommandThatNoDriverKnowsRunsAsWritten(t *testing.T) {
	w := newWorld(t)
	w.Planner.Env = []string{"ANY=thing"}
	r, err := w.Run(t.Context(), &plan.Invocation{Command: "copy"}, solve.Unlimited{})
	if err != nil || r.Opaque == nil || len(w.ran) != 1 || !slices.Equal(w.ran[0].Env, w.Planner.Env) || w.ran[0].Commands[0].Dir != w.dir {
		t.Errorf("the result is %+v, %v", r, err)
	}
}

func TestABrokenStoreCostsOnlyTime(t *testing.T) {
	w := newWorld(t)
	w.run("ran")
	w.store.fault = errors.New("the disk is full")
	r := w.run("ran")
	if !strings.Contains(r.Missed, "could not be restored") || w.read("out") != "one" || !slices.Equal(w.notices, []string{"results are not being cached: the disk is full"}) {
		t.Errorf("it missed because %q, with the notices %q", r.Missed, w.notices)
	}
}

func TestADeadServerIsLeftAlone(t *testing.T) {
	w, dying := newWorld(t), &server{}
	w.Results.Shared = dying
	w.run("ran")
	w.write("two")
	if w.run("ran"); *dying != (server{asked: 1}) {
		t.Errorf("the server was used so: %+v", *dying)
	}
}
