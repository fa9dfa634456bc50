package remoteexec

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
)

// Race is a footprint.Executor that runs a node on a worker and, with jobs and memory
// that nothing else wants, here too, so that little is lost if the worker's run comes
// to nothing. The worker's result is preferred.
type Race struct {
	// Remote returns a *solve.Declined if the step has to run here.
	Remote func(ctx context.Context, n *plan.Node, rival Rival) (*footprint.Run, error)
	Local  footprint.Executor
	// Delay is how long the local run waits. With 0 there is none.
	Delay time.Duration
	// Borrow waits for idle resources, as solve.Resources.Borrow does.
	Borrow func(ctx context.Context, preempt func() bool) (*solve.Grant, error)
	// Alive reports whether the workers are still worth trying.
	Alive func() bool
}

// Rival is the local run, as the remote one sees it.
type Rival interface {
	// Took is how long it took to succeed, or 0.
	Took() time.Duration
	// Dismiss ends it, and leaves no process or output of it.
	Dismiss()
}

// Run implements footprint.Executor.
func (r *Race) Run(ctx context.Context, n *plan.Node, _ *solve.Grant) (*footprint.Run, error) {
	s := r.standBy(ctx, n)
	defer s.Dismiss()
	run, err := r.Remote(ctx, n, s)
	if err != nil && ctx.Err() == nil {
		if run = s.takeOver(); run != nil {
			return run, nil
		}
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return run, nil
}

// standby is the local run of a Race.
type standby struct {
	*Race
	node *plan.Node
	// end stops the standby for good, and ended closes when no process of it is left.
	end   context.CancelFunc
	ended chan struct{}
	took  atomic.Int64

	mu sync.Mutex
	// running is set from the start of a run unless that is stopped, and needed once the step waits for it.
	running, needed bool

	// run is nil unless the command ran to its end, and left are the stamps of what
	// it wrote, as it left them. The step reads these after ended.
	run  *footprint.Run
	left map[string]files.Stamp
}

func (r *Race) standBy(ctx context.Context, n *plan.Node) *standby {
	s := &standby{Race: r, node: n, ended: make(chan struct{})}
	ctx, s.end = context.WithCancel(ctx)
	go func() {
		defer close(s.ended)
		for stopped := r.Delay > 0; stopped; stopped = s.attempt(ctx) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(r.Delay):
			}
		}
	}()
	return s
}

// attempt runs the command, unless it is stopped first.
func (s *standby) attempt(ctx context.Context) (stopped bool) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	grant, err := s.Borrow(ctx, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		// Steps learn of a lost server one by one, and the first must not stop the
		// standbys of the rest.
		if s.needed || !s.Alive() {
			return false
		}
		stop()
		return true
	})
	if err != nil {
		return true
	}
	defer grant.Release()

	s.setRunning(true)
	run, err := s.Local.Run(ctx, s.node, grant)
	// A command that is told to stop may well exit 0, with its work half done.
	if stopped = ctx.Err() != nil; stopped || err != nil {
		s.setRunning(false)
		s.discard(run)
		return stopped
	}
	s.keep(run)
	return false
}

// keep holds a run that has ended, until the step knows whether it needs it.
func (s *standby) keep(run *footprint.Run) {
	s.run, s.left = run, map[string]files.Stamp{}
	for _, output := range s.node.Outputs {
		s.left[output.Path] = files.Lstat(output.Path)
	}
	for _, access := range run.Accesses {
		if access.Use&action.Written != 0 && !run.Ignores(access.Path) {
			s.left[access.Path] = files.Lstat(access.Path)
		}
	}
	if run.ExitCode == 0 {
		s.took.Store(int64(time.Since(run.Started)))
	}
}

func (s *standby) setRunning(running bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running = running; s.needed && !running {
		// The step turns to an ordinary run.
		s.end()
	}
}

func (s *standby) Took() time.Duration { return time.Duration(s.took.Load()) }

// discard removes what a run has written. One that was stopped is nil.
func (s *standby) discard(run *footprint.Run) {
	if run != nil {
		run.Output.Close()
	}
	s.node.ClearOutputs()
}

func (s *standby) Dismiss() {
	s.end()
	if <-s.ended; s.run != nil {
		s.discard(s.run)
		s.run = nil
	}
}

// takeOver waits for a run that has begun, and returns nil if there is none.
func (s *standby) takeOver() *footprint.Run {
	s.mu.Lock()
	s.needed = true
	if !s.running {
		s.end()
	}
	s.mu.Unlock()
	<-s.ended
	for path, stamp := range s.left {
		// The run may have ended long ago, and another's edit must not be cached as its work.
		if files.Lstat(path) != stamp {
			s.Dismiss()
		}
	}
	run := s.run
	s.run = nil
	return run
}
