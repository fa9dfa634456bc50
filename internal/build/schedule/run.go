package schedule

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/engine/solve"
)

// run is the state of Scheduler.Run.
type run struct {
	*Scheduler
	admission *admission
	// ended receives each attempt when its goroutine is done with it.
	ended chan *attempt
	// idle hands an attempt to a goroutine that has done with another.
	idle    chan *attempt
	parking chan *parked
	asking  chan chan Outlook
	// borrowing and repaying receive a loan as it is asked for, and as it ends.
	borrowing, repaying chan *loan
	running             int
	turns               turns
	// pretended are a dry run's steps that have started, oldest first.
	pretended []*attempt
	clock     string
	exitCode  int
}

// Run runs the steps that are out of date. Its error is a *StoppedError. When
// it returns, no step is running, and the outputs that an interrupted step had
// begun to write are gone.
func (s *Scheduler) Run(ctx context.Context, limits Limits) error {
	if s.options.DryRun {
		limits.Jobs, limits.Load, limits.Tokens, limits.Aside = 0, 0, nil, 0
	}
	r := &run{
		Scheduler: s,
		admission: newAdmission(limits, s.graph.Pools),
		ended:     make(chan *attempt),
		idle:      make(chan *attempt),
		parking:   make(chan *parked),
		asking:    make(chan chan Outlook),
		borrowing: make(chan *loan),
		repaying:  make(chan *loan),
		clock:     filepath.Join(s.graph.StateDir, clockName),
		exitCode:  1,
	}
	ctx, cancel := context.WithCancel(ctx)
	err := r.loop(ctx)
	cancel()
	r.admission.withdraw(ctx.Err())
	for r.running > 0 {
		select {
		case a := <-r.ended:
			r.discard(r.collect(a))
		case l := <-r.repaying:
			r.admission.repay(l)
		}
	}
	close(r.idle)
	if !s.options.DryRun {
		_ = os.Remove(r.clock)
	}
	s.options.Observer.Ended(s.snapshot())
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrInterrupted) {
		return Interrupted()
	}
	return &StoppedError{ExitCode: r.exitCode, Cause: err}
}

func (r *run) loop(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := r.startReady(ctx); err != nil {
			return err
		}
		var ended *attempt
		switch {
		case len(r.pretended) > 0:
			ended, r.pretended = r.pretended[0], r.pretended[1:]
			r.admission.release(ended.Job.Traits.Pool, 1)
		case r.running == 0:
			return r.verdict()
		default:
			select {
			case <-ctx.Done():
				continue
			case <-r.admission.retry():
				continue
			case p := <-r.parking:
				p.announce(r.options.Observer)
				r.admission.park(p)
				continue
			case l := <-r.borrowing:
				r.admission.loans = append(r.admission.loans, l)
				continue
			case l := <-r.repaying:
				r.admission.repay(l)
				continue
			case answer := <-r.asking:
				answer <- r.outlook()
				continue
			case ended = <-r.ended:
				r.collect(ended)
			}
		}
		if err := r.conclude(ended); err != nil {
			return err
		}
	}
	return ErrInterrupted
}

func (r *run) hasGivenUp() bool {
	allowed := r.admission.limits.Failures
	return allowed > 0 && r.progress.Failed >= allowed
}

// verdict is the result of a run in which nothing more can start.
func (r *run) verdict() error {
	switch {
	case r.hasGivenUp() && r.admission.limits.Failures == 1:
		return errors.New("subcommand failed")
	case r.hasGivenUp():
		return errors.New("subcommands failed")
	case r.progress.Failed > 0:
		return errors.New("cannot make progress due to previous errors")
	case r.unfinished > 0:
		return r.deadlock()
	}
	return nil
}

func (r *run) startReady(ctx context.Context) error {
	r.admission.beginRound()
	r.turns.beginRound()
	if r.hasGivenUp() {
		r.admission.withdraw(solve.ErrWithdrawn)
	}
	for first := true; !r.hasGivenUp(); first = false {
		if err := r.settle(r.admission); err != nil {
			return err
		}
		if first {
			r.admission.resume()
		}
		id, jobs, ok := r.admission.next()
		if !ok {
			r.admission.lend()
			break
		}
		if err := r.start(ctx, id, jobs); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) start(ctx context.Context, id graph.StepID, jobs int) error {
	g, traits := r.graph, *r.graph.Traits(id)
	if traits.Phony {
		r.admission.release(traits.Pool, jobs)
		return r.finish(id)
	}
	recipe, err := g.Recipes.Recipe(id)
	if err != nil {
		r.admission.release(traits.Pool, jobs)
		return err
	}
	if traits.Generator {
		// It may run tools that replace the logs.
		r.options.Journal.Close()
	}
	inputs := r.inputs(id)
	r.progress.Started++
	a := &attempt{Event: Event{
		Job: &Job{
			Step:      id,
			Traits:    traits,
			Recipe:    recipe,
			Inputs:    g.Paths(inputs[declaredInputs]),
			OrderOnly: g.Paths(inputs[orderOnlyInputs]),
			Outputs:   g.Paths(g.Outputs(id)),
			Reason:    r.steps[id].plan.reason,
		},
		Explanations: r.explanations[id],
		Start:        time.Now(),
		Progress:     r.snapshot(),
	}}
	r.options.Observer.Started(&a.Event)
	if r.options.DryRun {
		r.pretended = append(r.pretended, a)
		return nil
	}
	r.running++
	a.turn = r.turns.next()
	a.slot, a.Job.Slot = Slot{
		parking: r.parking, asking: r.asking, borrowing: r.borrowing, repaying: r.repaying,
		job: a.Job, priority: r.steps[id].plan.priority, held: jobs,
	}, &a.slot
	select {
	case r.idle <- a:
	default:
		go r.work(ctx, a)
	}
	return nil
}

// work runs attempts until the run ends. A new goroutine for each would have to
// grow its stack each time.
func (r *run) work(ctx context.Context, first *attempt) {
	for a := first; a != nil; a = <-r.idle {
		a.run(ctx, &r.options, r.clock)
		r.ended <- a
	}
}

func (s *Scheduler) snapshot() Progress {
	s.progress.Elapsed = time.Since(s.options.Begin)
	return s.progress
}

func (r *run) collect(a *attempt) *attempt {
	r.running--
	r.admission.release(a.Job.Traits.Pool, a.slot.held)
	return a
}
