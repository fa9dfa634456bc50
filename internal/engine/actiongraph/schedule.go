package actiongraph

import (
	"cmp"
	"context"
	"time"

	"github.com/saggar-build/saggar/internal/engine/solve"
)

// guessPeriod is how often a running Early command's guess is looked at.
const guessPeriod = 100 * time.Millisecond

// job is one that the step holds: its own, or one that it has forked.
type job struct {
	solve.Resources
	own     bool
	release func()
}

// ending is what a task's goroutine hands back.
type ending struct {
	task   *task
	job    job
	result result
	waited time.Duration
	err    error
}

// scheduler gives tasks to jobs. Only the step's goroutine uses it.
//
// The step keeps at least one job throughout, and a job that comes free takes the
// next task, so the graph ends without ever being given another. No job waits for a
// task: one that has none is released.
type scheduler struct {
	*execution
	idle    []job
	running int
	ended   chan ending
	// forked is nil unless a job has been asked for. It receives nil for a refusal.
	forked chan *job
	forker solve.Forker
	// wanted counts the tasks that matter: those up to the first that has failed.
	wanted int
	err    error
}

// schedule brings about the tasks, up to the first that fails.
func (x *execution) schedule(ctx context.Context) error {
	own := x.Solver.Resources
	s := &scheduler{execution: x, ended: make(chan ending), wanted: len(x.tasks), idle: []job{{own, true, func() { own.Yield(ctx) }}}}
	s.forker, _ = own.(solve.Forker)
	forking, stopForking := context.WithCancel(ctx)
	defer stopForking()
	ticker := time.NewTicker(guessPeriod)
	defer ticker.Stop()
	for s.startReady(ctx); s.running > 0; s.startReady(ctx) {
		for _, j := range s.idle {
			j.release()
		}
		s.idle = nil
		s.fork(forking)
		select {
		case end := <-s.ended:
			s.finish(end)
		case j := <-s.forked:
			s.addFork(j)
		case <-ticker.C:
		}
		s.checkGuesses()
	}
	if stopForking(); s.forked != nil {
		s.addFork(<-s.forked)
	}
	for _, j := range s.idle {
		if !j.own {
			j.release()
		}
	}
	return cmp.Or(ctx.Err(), s.err)
}

// next returns a task that can start, or else one whose Early command can, or nil.
func (s *scheduler) next() (_ *task, early bool) {
	for _, t := range s.tasks[:s.wanted] {
		if t.isReady(nil) {
			return t, false
		}
	}
	for _, t := range s.tasks[:s.wanted] {
		if t.Early != nil && !t.triedEarly && t.isReady(s.writers[t.Early.Input]) {
			return t, true
		}
	}
	return nil, false
}

func (s *scheduler) startReady(ctx context.Context) {
	for t, early := s.next(); t != nil && len(s.idle) > 0 && ctx.Err() == nil; t, early = s.next() {
		j := s.idle[0]
		s.idle, s.running, t.state = s.idle[1:], s.running+1, running
		if early {
			t.state, t.triedEarly = guessing, true
		}
		var working context.Context
		working, t.cancel = context.WithCancel(ctx)
		go func() {
			solver := &solve.Solver{Claims: s.Solver.Claims, Resources: j.Resources, Notify: s.Solver.Notify}
			r, err := s.perform(working, t, early, solver)
			s.ended <- ending{t, j, r, solver.Waited, err}
		}()
	}
}

// fork asks for one more job, if a task could use it.
func (s *scheduler) fork(ctx context.Context) {
	if t, _ := s.next(); t == nil || s.forker == nil || s.forked != nil {
		return
	}
	s.forked = make(chan *job, 1)
	go func(forker solve.Forker, forked chan<- *job) {
		if resources, end, err := forker.Fork(ctx); err == nil {
			forked <- &job{Resources: resources, release: end}
		}
		close(forked)
	}(s.forker, s.forked)
}

func (s *scheduler) addFork(j *job) {
	if s.forked = nil; j == nil {
		s.forker = nil
	} else {
		s.idle = append(s.idle, *j)
	}
}

func (s *scheduler) finish(end ending) {
	t := end.task
	t.cancel()
	s.idle, s.running, t.result = append(s.idle, end.job), s.running-1, end.result
	if end.job.own {
		s.Solver.Waited += end.waited
	}
	switch {
	case t.index >= s.wanted:
		s.abandon(t)
	case t.state == guessing && end.err == nil:
		t.state = guessed
	case t.state == guessing:
		s.abandon(t)
	case end.err != nil:
		s.err = end.err
		s.abandon(t)
		s.keep(0)
	default:
		s.accept(t)
	}
}

// keep gives up all but the first tasks.
func (s *scheduler) keep(count int) {
	for _, t := range s.tasks[count:] {
		if t.cancel(); t.state == guessed {
			s.abandon(t)
		}
	}
	s.wanted = count
}

func (s *scheduler) accept(t *task) {
	t.state, s.Solver.Reports = done, append(s.Solver.Reports, t.result.reports...)
	if t.result.exitCode != 0 {
		s.keep(t.index + 1)
	}
}

// abandon drops a task's result, and keeps on record the time that it took.
func (s *scheduler) abandon(t *task) {
	for _, report := range t.result.reports {
		if report.Result != solve.Cached {
			report.Result = solve.Abandoned
			s.Solver.Reports = append(s.Solver.Reports, report)
		}
	}
	t.result.output.Close()
	t.state, t.result = pending, result{}
}

// checkGuesses settles those whose real files have come, and stops a command that
// has guessed wrong.
func (s *scheduler) checkGuesses() {
	for _, t := range s.tasks[:s.wanted] {
		if t.state != guessing && t.state != guessed || s.writers[t.Early.Input].state != done {
			continue
		}
		switch made, right := t.checkGuess(); {
		case t.state == guessed && right:
			s.accept(t)
		case t.state == guessed:
			s.abandon(t)
		case made && !right:
			t.cancel()
		}
	}
}
