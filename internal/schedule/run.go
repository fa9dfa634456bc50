package schedule

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/graph"
	"github.com/saggar-build/saggar/internal/journal"
)

// ExitInterrupted is the exit code of a build, or a step, that was told to stop.
const ExitInterrupted = 130

// ErrInterrupted is why a run stops when its context ends, or when a step is
// interrupted.
var ErrInterrupted = errors.New("interrupted by user")

// StoppedError is a run that ended before its targets were up to date.
type StoppedError struct {
	// ExitCode is the last failed step's, or ExitInterrupted, or 1.
	ExitCode int
	Cause    error
}

func (e *StoppedError) Error() string { return e.Cause.Error() }
func (e *StoppedError) Unwrap() error { return e.Cause }

// Interrupted returns the error of a build that was told to stop.
func Interrupted() error { return &StoppedError{ExitCode: ExitInterrupted, Cause: ErrInterrupted} }

// run is the state of Scheduler.Run.
type run struct {
	*Scheduler
	admission *admission
	// ended receives each attempt when its goroutine is done with it.
	ended   chan *attempt
	parking chan *parked
	asking  chan chan Outlook
	running int
	turns   turns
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
		parking:   make(chan *parked),
		asking:    make(chan chan Outlook),
		clock:     filepath.Join(s.graph.StateDir, clockName),
		exitCode:  1,
	}
	s.findDyndepUsers()
	ctx, cancel := context.WithCancel(ctx)
	err := r.loop(ctx)
	cancel()
	r.admission.withdraw(ctx.Err())
	for r.running > 0 {
		r.discard(r.collect(<-r.ended))
	}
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
				r.admission.park(p)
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
		r.admission.withdraw(ErrWithdrawn)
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
	a.slot, a.Job.Slot = Slot{parking: r.parking, asking: r.asking, priority: r.steps[id].plan.priority, held: jobs}, &a.slot
	go func() {
		a.run(ctx, &r.options, r.clock)
		r.ended <- a
	}()
	return nil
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

// conclude reports an attempt, and on success logs it and lets the build go on.
func (r *run) conclude(a *attempt) error {
	if a.slot.withdrawn {
		a.Result.Output.Close()
		r.progress.Started--
		return nil
	}
	if a.Result.Interrupted {
		r.discard(a)
		return ErrInterrupted
	}
	defer a.Result.Output.Close()
	if a.err != nil {
		return a.err
	}
	id, progress := a.Job.Step, &r.progress
	progress.Finished++
	progress.spent += a.Duration
	if previous := r.steps[id].plan.previous; previous >= 0 {
		progress.ahead.add(-1, previous)
	}
	if a.Result.ExitCode != 0 {
		progress.Failed++
		r.exitCode = a.Result.ExitCode
	} else if a.Result.Cached {
		progress.Cached++
		progress.Saved += a.Result.Saved
	}
	a.Progress = r.snapshot()
	r.options.Observer.Finished(&a.Event)
	if a.Result.ExitCode != 0 {
		return nil
	}
	if !r.options.DryRun {
		if err := r.record(a); err != nil {
			return err
		}
	}
	return r.finish(id)
}

// record takes in a successful run: the tracker, restat, and both logs.
func (r *run) record(a *attempt) error {
	id := a.Job.Step
	if r.options.Tracker != nil && r.options.Tracker.Finished(id) {
		a.editedInputs = true
		if err := a.statOutputs(); err != nil {
			return err
		}
	}
	unchanged := false
	for i, modTime := range a.modTimes {
		if file := &r.files[r.graph.Outputs(id)[i]]; a.Job.Traits.Restat && file.modTime == modTime {
			file.dirty, unchanged = false, true
		}
	}
	start := a.Start.Sub(r.options.Begin)
	entry := journal.Entry{
		Start:       int32(start.Milliseconds()),
		End:         int32((start + a.Duration).Milliseconds()),
		ModTime:     a.began,
		CommandHash: a.Job.Traits.CommandHash,
	}
	if unchanged {
		r.spareDependents(id)
	} else if a.logsOutputTime() {
		entry.ModTime = max(a.began, slices.Max(a.modTimes))
	}
	// Deps go first: without the command's line they only cause a rebuild.
	if a.Job.Traits.Deps != graph.NoDeps {
		inputs := r.intern(a.discovered)
		for i, modTime := range a.modTimes {
			if err := r.options.Journal.RecordDeps(r.graph.Outputs(id)[i], journal.Deps{ModTime: modTime, Inputs: inputs}); err != nil {
				return err
			}
		}
	}
	return r.options.Journal.RecordCommand(a.Job.Outputs, entry)
}

// discard removes what a stopped step may have left half written. An output that
// it has not touched stays, unless the step has a depfile: that may have been
// rewritten without the input which made the output out of date.
func (r *run) discard(a *attempt) {
	a.Result.Output.Close()
	depfile := a.Job.Recipe.Depfile
	for i, path := range a.Job.Outputs {
		modTime, _ := journal.ModTime(path)
		if depfile != "" || modTime != r.files[r.graph.Outputs(a.Job.Step)[i]].modTime {
			_ = os.Remove(path)
		}
	}
	if depfile != "" {
		_ = os.Remove(depfile)
	}
}
