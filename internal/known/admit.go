package known

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/budget"
	"github.com/saggar-build/saggar/internal/cache"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/schedule"
)

// longWait is a wait after which a step is planned anew, since its inputs or the
// cache may have changed.
const longWait = 100 * time.Millisecond

// admission is what a step holds in order to run.
type admission struct {
	// unclaim is set while no other step is to run the same action.
	unclaim func()
	share   *budget.Share
	// threadOption is the driver's, if the share decides the number of threads.
	threadOption string
	// alone is set for the run after one that was killed for memory.
	alone bool
	// least is the memory to ask for after a run that was stopped to make room.
	least int64
}

// errOutgrown ends a run that the budget stopped.
var errOutgrown = errors.New("the running steps outgrew the memory limit")

func (a *admission) release() {
	a.share.Release()
	if a.unclaim != nil {
		a.unclaim()
	}
	a.share, a.unclaim = nil, nil
}

// attemptInMemory is attempt, and then again when there is room if the budget
// stopped that, or alone if it was killed.
func (s *Step) attemptInMemory(ctx context.Context, job *schedule.Job, earlier []string, rec *record.Step, observe bool) (Result, error) {
	defer s.held.release()
	defer s.comeHome()
	defer s.headerState.stopLeaving()
	blank := *rec
	result, err := s.attempt(ctx, job, earlier, rec, observe)
	for errors.Is(err, errOutgrown) {
		s.engine.Notify("steps needed more memory than was expected, so some were stopped, and start again when they fit")
		s.held.release()
		*rec = blank
		rec.Start = time.Now()
		result, err = s.attempt(ctx, job, earlier, rec, observe)
	}
	if err != nil || ctx.Err() != nil || s.held.alone || !killed(rec, result.Output) {
		return result, err
	}
	result.Output.Close()
	s.engine.Notify(fmt.Sprintf("%s was killed, probably for memory, so it runs again alone", job.Outputs[0]))
	s.held.release()
	s.held.alone, *rec = true, blank
	rec.Start = time.Now()
	return s.attempt(ctx, job, earlier, rec, observe)
}

// launchInMemory is launch, which the budget may stop if nothing could tell that
// from a later start: the step is sealed, and updates no file in place.
func (w *work) launchInMemory(ctx context.Context, a *action.Action, r *run, rec *record.Step) (*action.Outcome, error) {
	if !w.sealed || w.held.alone || slices.ContainsFunc(w.outputs, func(o driver.Output) bool { return w.updates(o.Path) }) {
		return w.launch(ctx, a, r, rec)
	}
	stoppable, end := w.held.share.Stoppable(ctx)
	outcome, err := w.launch(stoppable, a, r, rec)
	least := end()
	if least == 0 || ctx.Err() != nil {
		return outcome, err
	}
	// A command that is told to stop may exit 0 with its work half done.
	if outcome != nil {
		outcome.Output.Close()
	}
	w.clearOutputs()
	w.held.least = least
	return nil, errOutgrown
}

// killed reports whether SIGKILL ended a step, or a program that its tool ran and
// then reported on. A mistake costs one more run of a step that has failed.
func killed(rec *record.Step, output *action.Output) bool {
	const bySIGKILL = 128 + 9
	if rec.Result != record.Failed {
		return false
	}
	printed, _ := output.Bytes()
	return rec.ExitCode == bySIGKILL || slices.ContainsFunc([]string{"Killed signal", "Killed\n", "signal 9"}, func(words string) bool {
		return bytes.Contains(printed, []byte(words))
	})
}

// admit waits until the step may run. If stale is set, it has to be planned again.
func (w *work) admit(ctx context.Context, key cache.ActionKey, rec *record.Step) (stale bool, err error) {
	if waited, err := w.awaitTwin(ctx, key, rec); waited {
		return true, err
	}
	if w.goAbroad() {
		return false, nil
	}
	if stale, err := w.prepareHeader(ctx, rec); stale || err != nil {
		return true, err
	}
	if w.held.share != nil {
		return false, nil
	}
	need := w.need(ctx)
	need.Elsewhere = w.elsewhere()
	began := time.Now()
	if w.held.share, err = w.engine.Budget.Admit(ctx, w.job.Slot, need); errors.Is(err, schedule.ErrElsewhere) {
		rec.Start = rec.Start.Add(time.Since(began))
		return time.Since(began) > longWait, nil
	} else if err != nil {
		return false, err
	}
	rec.Start = rec.Start.Add(w.held.share.Waited)
	return w.held.share.Waited > longWait, nil
}

// need describes the step to the budget, and notes how to give it threads.
func (w *work) need(ctx context.Context) budget.Need {
	need := budget.Need{Output: w.job.Outputs[0], Rule: w.job.Recipe.Rule, Least: w.held.least, Alone: w.held.alone}
	for i := range w.calls {
		estimate := w.estimate(ctx, &w.calls[i])
		need.Estimate, need.Threads = max(need.Estimate, estimate.Memory), max(need.Threads, estimate.Threads)
		if len(w.calls) == 1 && !need.Alone && estimate.ThreadOption != "" {
			need.MostThreads, w.held.threadOption = min(estimate.MostThreads, w.engine.Processors), estimate.ThreadOption
		}
	}
	return need
}

// estimate is empty if the driver has none.
func (w *work) estimate(ctx context.Context, c *call) driver.Estimate {
	d, _ := c.tool.Open()
	if estimator, ok := d.(driver.Estimator); ok {
		if estimate, err := estimator.Estimate(ctx, w.request(c)); err == nil {
			return estimate
		}
	}
	return driver.Estimate{}
}

// apply ties an action to the step's share, and gives it the share's threads.
func (a *admission) apply(to *action.Action, rec *record.Step) {
	to.Started = a.share.Started
	if threads := a.share.Threads; threads > 1 && a.threadOption != "" && !a.alone {
		rec.Threads = threads
		to.Commands[0].Args = append(slices.Clip(to.Commands[0].Args), a.threadOption+strconv.Itoa(threads))
	}
}
