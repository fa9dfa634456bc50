// Package solve takes an action along the one path that all actions take: key,
// claim, look up, admit, execute, store. It knows no compiler, cache or scheduler.
package solve

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/saggar-build/saggar/internal/base/digest"
)

// Action is a unit of work. The solver calls its methods in this order, and starts
// again from Key after a wait, since files and the cache may have changed meanwhile.
type Action interface {
	// Name is what the record calls it.
	Name() string
	// Key covers all that is known of it now. It is zero if it is not to be cached.
	Key(ctx context.Context) (digest.Digest, error)
	// LookUp puts a stored result in place, and reports whether there was one.
	LookUp(ctx context.Context) (bool, error)
	// StopsWaiting is asked again and again while another holds the action's claim.
	// It must not block.
	StopsWaiting(waited time.Duration) bool
	// Prepare solves the actions that this one depends on. admitted is set if it
	// already holds memory, and so must not wait.
	Prepare(ctx context.Context, admitted bool) (Next, error)
	Request(ctx context.Context) Request
	// Execute runs it. The grant is nil if it takes nothing of this machine.
	Execute(ctx context.Context, grant *Grant) (Outcome, error)
	// Store keeps the result of an Execute that succeeded.
	Store(ctx context.Context) error
}

// Next is what follows Prepare.
type Next uint8

// The ways on.
const (
	Admit Next = iota
	// Replan follows work that took long.
	Replan
	// Proceed is for an action that needs no job or memory here.
	Proceed
)

// Outcome is what came of Execute.
type Outcome struct {
	Failed, Remote bool
	// Killed is set for a failure that the lack of memory may have caused.
	Killed     bool
	CPU        time.Duration
	PeakMemory int64
}

// Declined is the error of an Execute whose plan came to nothing. The action starts
// again, and must then choose a plainer one.
type Declined struct{ CPU time.Duration }

func (*Declined) Error() string { return "the plan was given up" }

// Stopped is the error of an Execute that was ended to make room in memory.
type Stopped struct{ Least int64 }

func (*Stopped) Error() string { return "the running steps outgrew the memory limit" }

// Claims lets builds agree on which of them runs an action.
type Claims interface {
	// Try returns nil if another is at work on the key.
	Try(key digest.Digest) (release func())
}

// Solver solves the actions of one step, one at a time.
type Solver struct {
	Claims    Claims
	Resources Resources
	// Notify prints a line, unless it has been printed already.
	Notify func(line string)

	// Reports has one for each hit and each execution, in the order of their ends.
	Reports []Report
	// Waited is the time that went on waiting for claims, jobs and memory.
	Waited time.Duration
}

// longWait is a wait for memory after which an action is keyed anew.
const longWait = 100 * time.Millisecond

// state is where an action is on its path:
//
//	keying → lookingUp → preparing → admitting → executing → storing → done
//	   ↑         ↓ ↘ done    │           │           │  ↘ done
//	   ├───── waiting        │           │           │
//	   └─────────────────────┴───────────┴───────────┘
//	   after a dependency, a long wait, a declined plan, a stop or a kill
type state uint8

const (
	keying state = iota
	lookingUp
	waiting
	preparing
	admitting
	executing
	storing
	done
)

// attempt is one action on its way.
type attempt struct {
	*Solver
	action Action
	key    digest.Digest
	// unclaim is set while no other is to run the action. unclaimed is set once it
	// has stopped waiting for that.
	unclaim   func()
	unclaimed bool
	grant     *Grant
	// least is the memory to ask for after a stop, and alone is set after a kill.
	least int64
	alone bool
}

// Solve brings about an action's result. One that fails is no error.
func (s *Solver) Solve(ctx context.Context, action Action) (err error) {
	a := &attempt{Solver: s, action: action}
	defer a.release()
	for at := keying; at != done && err == nil; {
		switch at {
		case keying:
			at, err = a.makeKey(ctx)
		case lookingUp:
			at, err = a.lookUp(ctx)
		case waiting:
			at, err = keying, a.wait(ctx)
		case preparing:
			at, err = a.prepare(ctx)
		case admitting:
			at, err = a.admit(ctx)
		case executing:
			at, err = a.execute(ctx)
		case storing:
			at, err = done, action.Store(ctx)
		}
	}
	return err
}

func (a *attempt) makeKey(ctx context.Context) (next state, err error) {
	if a.key, err = a.action.Key(ctx); a.key.IsZero() {
		return preparing, err
	}
	return lookingUp, err
}

func (a *attempt) claim() bool {
	if a.unclaim == nil {
		a.unclaim = a.Claims.Try(a.key)
	}
	return a.unclaim != nil
}

func (a *attempt) lookUp(ctx context.Context) (state, error) {
	// The claim comes first, or a result could arrive between the two.
	claimed, start := a.claim(), time.Now()
	hit, err := a.action.LookUp(ctx)
	switch {
	case hit:
		a.report(Cached, start, Outcome{})
		return done, err
	case claimed, a.unclaimed, a.grant != nil:
		return preparing, err
	}
	return waiting, err
}

// wait holds no claim, memory or job, so no two actions can wait for each other.
func (a *attempt) wait(ctx context.Context) error {
	start := time.Now()
	took, err := a.Resources.Wait(ctx, func() bool {
		a.unclaimed = !a.claim() && a.action.StopsWaiting(time.Since(start))
		return a.unclaim != nil || a.unclaimed
	})
	a.Waited += took
	return err
}

func (a *attempt) prepare(ctx context.Context) (state, error) {
	switch next, err := a.action.Prepare(ctx, a.grant != nil); {
	case next == Replan:
		return keying, err
	case next == Proceed, a.grant != nil:
		return executing, err
	default:
		return admitting, err
	}
}

func (a *attempt) admit(ctx context.Context) (next state, err error) {
	request, start := a.action.Request(ctx), time.Now()
	if request.Least, request.Alone = a.least, a.alone; a.alone {
		request.MostThreads, request.ThreadOption, request.Elsewhere = 0, "", nil
	}
	waited := time.Duration(0)
	if a.grant, err = a.Resources.Admit(ctx, request); a.grant != nil {
		waited = a.grant.Waited
	} else if errors.Is(err, ErrElsewhere) {
		waited, err = time.Since(start), nil
	}
	if a.Waited += waited; waited > longWait {
		return keying, err
	}
	return executing, err
}

func (a *attempt) execute(ctx context.Context) (state, error) {
	start := time.Now()
	outcome, err := a.action.Execute(ctx, a.grant)
	if declined, ok := errors.AsType[*Declined](err); ok {
		if declined.CPU > 0 {
			a.report(Abandoned, start, Outcome{CPU: declined.CPU})
		}
		return keying, ctx.Err()
	}
	stopped, wasStopped := errors.AsType[*Stopped](err)
	switch {
	case wasStopped:
		a.Notify("steps needed more memory than was expected, so some were stopped, and start again when they fit")
		a.least = stopped.Least
	case err != nil:
		return done, err
	case outcome.Killed && !a.alone && a.grant != nil && ctx.Err() == nil:
		a.Notify(fmt.Sprintf("%s was killed, probably for memory, so it runs again alone", a.grant.Request.Name))
		a.alone = true
	case outcome.Failed:
		a.report(Failed, start, outcome)
		return done, nil
	case outcome.Remote:
		a.report(Remote, start, outcome)
		return storing, nil
	default:
		a.report(Ran, start, outcome)
		return storing, nil
	}
	a.report(Abandoned, start, outcome)
	a.release()
	return keying, nil
}

func (a *attempt) release() {
	if a.grant != nil {
		a.grant.Release()
	}
	if a.unclaim != nil {
		a.unclaim()
	}
	a.grant, a.unclaim = nil, nil
}

func (a *attempt) report(result Result, start time.Time, outcome Outcome) {
	a.Reports = append(a.Reports, Report{
		Name: a.action.Name(), Result: result, Start: start, Duration: time.Since(start), CPU: outcome.CPU, PeakMemory: outcome.PeakMemory,
	})
}

// Result is how an action ended.
type Result string

// The results.
const (
	Ran    Result = "ran"
	Cached Result = "cached"
	Remote Result = "remote"
	Failed Result = "failed"
	// Abandoned is a run whose work was done again in another way, or later.
	Abandoned Result = "abandoned"
)

// Report is what one action came to.
type Report struct {
	Name          string
	Result        Result
	Start         time.Time
	Duration, CPU time.Duration
	// PeakMemory is in bytes.
	PeakMemory int64
}
