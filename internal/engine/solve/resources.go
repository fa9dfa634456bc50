package solve

import (
	"context"
	"errors"
	"time"
)

var (
	// ErrWithdrawn ends the wait of an action that is not to run, since others have failed.
	ErrWithdrawn = errors.New("the build has failed")
	// ErrElsewhere ends the wait of one whose Request.Elsewhere has found a place.
	ErrElsewhere = errors.New("the action has a place on another machine")
)

// Resources hands out a step's jobs and memory. In a build that is the scheduler.
// Each wait ends with its context.
type Resources interface {
	// Admit waits until a request fits.
	Admit(ctx context.Context, request Request) (*Grant, error)
	// Borrow waits until it fits in what nothing else wants. When something does,
	// preempt stops the work and returns true, or returns false to keep it.
	Borrow(ctx context.Context, request Request, preempt func() bool) (*Grant, error)
	// Wait lends out the step's job until ready, which must not block, returns true.
	Wait(ctx context.Context, ready func() bool) (time.Duration, error)
	// Yield gives up the step's job, for work that is done elsewhere.
	Yield(ctx context.Context)
}

// Forker is Resources that let a step run commands side by side. With any other,
// they run one at a time.
type Forker interface {
	// Fork waits for a job that no other step wants, and returns Resources that hold
	// it, for another goroutine. end gives it back. Fork may be called while the
	// Forker is in use.
	Fork(ctx context.Context) (_ Resources, end func(), err error)
}

// Request describes a command that is about to run.
type Request struct {
	// Name tells it from others, and Rule names those that are like it.
	Name, Rule string
	// PartOf, if set, is the Name of the step that it is one of several commands of.
	PartOf string
	// Estimate is in bytes for each thread, or 0.
	Estimate int64
	// Threads is how many it runs, and MostThreads how many ThreadOption can make
	// it run. Either may be 0 for 1.
	Threads, MostThreads int
	ThreadOption         string
	// Least is the memory that an earlier try has shown it to need, or 0.
	Least int64
	// Alone keeps every other command from running beside it.
	Alone bool
	// Elsewhere, if set, takes a place on another machine if one is free, and
	// reports whether it did. It must not block.
	Elsewhere func() bool
}

// Grant is the jobs and memory that a command holds.
type Grant struct {
	Share
	Request Request
	// Threads is how many the command has room for.
	Threads int
	Waited  time.Duration
}

// Share is a command's part of the memory.
type Share interface {
	// Started is told which process is at the top of the command's.
	Started(pid int)
	// Stoppable lets the command be ended to make room, through the context. After
	// it, end returns 0, or if it was stopped the Request.Least for its next try.
	Stoppable(ctx context.Context) (_ context.Context, end func() (least int64))
	// Learn notes how the command ended, and the peak of its largest process.
	Learn(largest int64, failed bool)
	Release()
}

// Unlimited admits everything at once. It serves one command outside any build.
type Unlimited struct{}

// Admit implements Resources.
func (Unlimited) Admit(_ context.Context, request Request) (*Grant, error) {
	return &Grant{Share: unmetered{}, Request: request, Threads: max(request.Threads, 1)}, nil
}

// Borrow implements Resources.
func (u Unlimited) Borrow(ctx context.Context, request Request, _ func() bool) (*Grant, error) {
	return u.Admit(ctx, request)
}

// Wait implements Resources.
func (Unlimited) Wait(ctx context.Context, ready func() bool) (time.Duration, error) {
	start := time.Now()
	for ctx.Err() == nil && !ready() {
		time.Sleep(10 * time.Millisecond)
	}
	return time.Since(start), ctx.Err()
}

// Yield implements Resources.
func (Unlimited) Yield(context.Context) {}

// unmetered is a Share that keeps no account, but for the process that it passes on.
type unmetered struct{ outer Share }

func (u unmetered) Started(pid int) {
	if u.outer != nil {
		u.outer.Started(pid)
	}
}

func (unmetered) Stoppable(ctx context.Context) (context.Context, func() int64) {
	return ctx, func() int64 { return 0 }
}
func (unmetered) Learn(int64, bool) {}
func (unmetered) Release()          {}

// within admits an action at once, into a grant that the step already holds.
type within struct {
	Resources
	grant *Grant
}

func (w within) Admit(_ context.Context, request Request) (*Grant, error) {
	return &Grant{Share: unmetered{w.grant.Share}, Request: request, Threads: 1}, nil
}

// SolveWithin is Solve for an action that runs in another's grant, if that is not nil.
func (s *Solver) SolveWithin(ctx context.Context, grant *Grant, action Action) error {
	if grant != nil {
		defer func(own Resources) { s.Resources = own }(s.Resources)
		s.Resources = within{s.Resources, grant}
	}
	return s.Solve(ctx, action)
}
