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
	*requests
	admission *admission
	// ended receives each attempt when its goroutine is done with it.
	ended chan *attempt
	// idle hands an attempt to a goroutine that has done with another.
	idle    chan *attempt
	running int
	turns   turns
	// dryRunQueue are a dry run's steps that have started, oldest first.
	dryRunQueue []*attempt
	clock       string
	exitCode    int
}

// Run runs the steps that are out of date. Its error is a *StoppedError. When
// it returns, no step is running, and the outputs that an interrupted step had
// begun to write are gone.
func (s *Scheduler) Run(ctx context.Context, limits Limits) error {
	if s.options.DryRun {
		limits.Jobs, limits.Load, limits.Tokens, limits.ExtraSteps = 0, 0, nil, 0
	}
	r := &run{
		Scheduler: s,
		admission: newAdmission(limits, s.graph.Pools),
		ended:     make(chan *attempt),
		idle:      make(chan *attempt),
		requests:  newRequests(),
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
		case l := <-r.leaseEnds:
			r.admission.endLease(l)
		case fork := <-r.forkEnds:
			r.admission.releaseHeld(fork.held)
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
		case len(r.dryRunQueue) > 0:
			ended, r.dryRunQueue = r.dryRunQueue[0], r.dryRunQueue[1:]
			r.admission.release(ended.Job.Traits.Pool, 1)
		case r.running == 0:
			return r.finalError()
		default:
			select {
			case <-ctx.Done():
				continue
			case <-r.admission.retry():
				continue
			case p := <-r.waitRequests:
				p.notifyWait(r.options.Observer)
				r.admission.addWaiting(p)
				continue
			case p := <-r.waitCancels:
				r.admission.cancelWait(p)
				continue
			case fork := <-r.forkEnds:
				r.admission.releaseHeld(fork.held)
				continue
			case l := <-r.leaseRequests:
				r.admission.leases = append(r.admission.leases, l)
				continue
			case l := <-r.leaseEnds:
				r.admission.endLease(l)
				continue
			case answer := <-r.remainingRequests:
				answer <- r.remaining()
				continue
			case ended = <-r.ended:
				r.collect(ended)
			}
		}
		if err := r.finishAttempt(ended); err != nil {
			return err
		}
	}
	return ErrInterrupted
}

func (r *run) tooManyFailures() bool {
	allowed := r.admission.limits.Failures
	return allowed > 0 && r.progress.Failed >= allowed
}

// finalError is the result of a run in which nothing more can start.
func (r *run) finalError() error {
	switch {
	case r.tooManyFailures() && r.admission.limits.Failures == 1:
		return StepsFailed("subcommand failed")
	case r.tooManyFailures():
		return StepsFailed("subcommands failed")
	case r.progress.Failed > 0:
		return StepsFailed("cannot make progress due to previous errors")
	case r.unfinished > 0:
		return r.deadlock()
	}
	return nil
}

func (r *run) startReady(ctx context.Context) error {
	r.admission.beginRound()
	r.turns.beginRound()
	if r.tooManyFailures() {
		r.admission.withdraw(solve.ErrWithdrawn)
	}
	for first := true; !r.tooManyFailures(); first = false {
		if err := r.queueUnblocked(r.admission); err != nil {
			return err
		}
		if first {
			r.admission.resume()
		}
		id, jobs, ok := r.admission.next()
		if !ok {
			r.admission.grantForks()
			r.admission.grantLeases()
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
			Reason:    r.steps[id].task.reason,
			After:     r.steps[id].task.chain.last,
		},
		Explanations: r.explanations[id],
		Start:        time.Now(),
		Progress:     r.snapshot(),
	}}
	r.options.Observer.Started(&a.Event)
	if r.options.DryRun {
		r.dryRunQueue = append(r.dryRunQueue, a)
		return nil
	}
	r.running++
	a.turn = r.turns.next()
	a.slot, a.Job.Slot = Slot{requests: r.requests, job: a.Job, priority: r.steps[id].task.priority, held: jobs}, &a.slot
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
