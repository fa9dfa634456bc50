package known

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
)

// standby runs a step here while a worker has it, with jobs and memory that nothing
// else wants, so that little is lost if the worker's run comes to nothing.
//
// It only runs the command. The step gathers and stores that run if it takes it over.
type standby struct {
	// work and blank are copies, so the step's own goroutine may go on with the originals.
	work  *work
	blank record.Step
	// end stops the standby for good, and ended closes when no process of it is left.
	end   context.CancelFunc
	ended chan struct{}
	// took is how long the run took, once it has succeeded.
	took atomic.Int64

	mu sync.Mutex
	// running is set from the start of a run unless that is stopped, and needed once the step waits for it.
	running, needed bool

	// run is nil unless the command ran to its end. The step reads these after ended.
	run *run
	rec record.Step
	// left are the stamps of what the run wrote, as it left them.
	left map[string]files.Stamp
}

// standBy starts a standby, which does nothing if they are turned off. The step has
// to end it, by dismiss or takeOver.
func (w *work) standBy(ctx context.Context, rec *record.Step) *standby {
	step, local := *w.Step, *w
	step.abroad, step.held, step.headerState, local.Step = abroad{}, admission{}, headerState{}, &step
	s := &standby{work: &local, blank: *rec, ended: make(chan struct{})}
	s.blank.Prepared = slices.Clip(rec.Prepared)
	ctx, s.end = context.WithCancel(ctx)
	go func() {
		defer close(s.ended)
		for delay := local.engine.Settings.Remote.Standby; delay > 0; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(delay):
			}
			if stopped := s.attempt(ctx); !stopped {
				return
			}
		}
	}()
	return s
}

// attempt runs the command, unless it is stopped first.
func (s *standby) attempt(ctx context.Context) (stopped bool) {
	w := s.work
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	recall := func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		// Steps come home from a lost server one by one, and the first must not stop
		// the standbys of the rest.
		if s.needed || !w.engine.Remote.Executes() {
			return false
		}
		stop()
		return true
	}
	var err error
	if w.held.share, err = w.engine.Budget.Borrow(ctx, w.job.Slot, w.need(ctx), recall); err != nil {
		return true
	}
	defer w.held.release()

	s.rec = s.blank
	s.setRunning(true)
	r, err := w.execute(ctx, &s.rec)
	// A command that is told to stop may well exit 0, with its work half done.
	if stopped = ctx.Err() != nil; stopped || err != nil {
		s.setRunning(false)
		s.discard(r)
		return stopped
	}
	s.keep(r)
	return false
}

// keep holds a run that has ended, until the step knows whether it needs it.
func (s *standby) keep(r *run) {
	s.run, s.left = r, map[string]files.Stamp{}
	for _, output := range s.work.outputs {
		s.left[output.Path] = files.Lstat(output.Path)
	}
	for _, access := range r.Accesses {
		if access.Use&action.Written != 0 && !r.ignores(access.Path) {
			s.left[access.Path] = files.Lstat(access.Path)
		}
	}
	if r.ExitCode == 0 {
		s.took.Store(int64(time.Since(r.started)))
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

// matched is the step's part of a remote.Task.
func (s *standby) matched() time.Duration { return time.Duration(s.took.Load()) }

// discard removes what a run has written. One that was stopped is nil.
func (s *standby) discard(r *run) {
	if r != nil {
		r.Output.Close()
	}
	s.work.clearOutputs()
}

// dismiss ends the standby, and leaves no process or output of it.
func (s *standby) dismiss() {
	s.end()
	if <-s.ended; s.run != nil {
		s.discard(s.run)
		s.run = nil
	}
}

// takeOver waits for a run that has begun, and returns it with rec filled in. It
// returns nil if there is none.
func (s *standby) takeOver(rec *record.Step) *run {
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
			s.dismiss()
		}
	}
	r := s.run
	if s.run = nil; r != nil {
		*rec = s.rec
	}
	return r
}
