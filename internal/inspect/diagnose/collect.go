package diagnose

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/build/relay"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/store/record"
)

// A failure waits for its summary, so only the first few different errors are looked
// into, and fewer are compared with the last time that their steps passed.
const maxInquiries, maxCompared = 10, 3

// Collector reads the output of steps as they fail, and looks for the causes once the
// build has ended. It keeps only what that needs, so a thousand failures do not hold
// all that each printed and read. The zero value is ready, and it is safe for
// concurrent use.
type Collector struct {
	// Try, if set, tries remedies.
	Try Trial
	// Keep, if set, is given each new diagnosis, for the record.
	Keep func(record.Diagnosis)

	mu        sync.Mutex
	explainer *Explainer
	settings  config.Settings
	failures  []Failure
	// inquiries has the first failure with each identity, whose step has its inputs.
	inquiries map[string]*inquiry
}

// Add takes a failed step of a build that has these settings.
func (c *Collector) Add(settings config.Settings, step *record.Step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.start(settings)
	f, kept := c.explain(step), *step
	kept.Output = nil
	f.Step = &kept
	// Texts that are slices of the output would keep it from being freed.
	for _, text := range f.Texts() {
		*text = strings.Clone(*text)
	}
	f.First.Fact, f.facts = cloneFact(f.First.Fact), mapped(f.facts, cloneFact)
	if !c.add(f, nil) {
		kept.Inputs = nil
	}
}

func (c *Collector) start(settings config.Settings) {
	if c.explainer == nil {
		c.explainer, c.settings, c.inquiries = New(settings), settings, map[string]*inquiry{}
	}
}

// add reports whether the failure will be looked into.
func (c *Collector) add(f Failure, ending *relay.Ending) bool {
	c.failures = append(c.failures, f)
	if c.inquiries[f.Identity()] != nil || len(c.inquiries) >= maxInquiries && f.Step != nil {
		return false
	}
	c.inquiries[f.Identity()] = &inquiry{Explainer: c.explainer, Failure: f, script: ending}
	return true
}

// firstErrors is how much of a long output is searched first for a later failure.
const firstErrors = 64 << 10

// explain reads all of the first failure's output. Of the others a summary has
// only the first error, so theirs go uncounted if that is near the start.
func (c *Collector) explain(step *record.Step) Failure {
	ctx := context.Background()
	// A confined step's violations come at the end.
	if len(c.failures) > 0 && len(step.Output) > firstErrors && !step.Confined {
		start := *step
		start.Output = step.Output[:bytes.LastIndexByte(step.Output[:firstErrors], '\n')+1]
		if f := c.explainer.Explain(ctx, &start); f.Errors > 0 {
			f.Errors = 1
			return f
		}
	}
	return c.explainer.Explain(ctx, step)
}

// End takes the error with which a build in dir ended, and looks for the causes. It returns
// the failed steps in the order in which they were added. own is the build's own failure,
// or zero if it had none.
func (c *Collector) End(ctx context.Context, settings config.Settings, dir string, err error) (ofSteps []Failure, own Failure) {
	_, bySteps := errors.AsType[schedule.StepsFailed](err)
	if errors.Is(err, schedule.ErrInterrupted) || errors.As(err, new(config.OutOfTime)) {
		c.Try = nil
	} else if err != nil && !bySteps && !relay.IsProbe(dir) {
		c.start(settings)
		c.add(explainStop(err), &relay.Ending{Dir: dir})
		all := c.close(ctx)
		return all[:len(all)-1], all[len(all)-1]
	}
	return c.close(ctx), Failure{}
}

func (c *Collector) close(ctx context.Context) []Failure {
	if c.explainer == nil {
		return nil
	}
	defer c.explainer.Close()
	trials, compared := &trials{Trial: c.Try, settings: c.settings, left: cmp.Or(c.settings.TrialTime, trialTime)}, 0
	for i := range c.failures {
		f := &c.failures[i]
		q := c.inquiries[f.Identity()]
		switch {
		case q == nil:
			// It is looked into if the user asks about that step.
			continue
		case q.ctx != nil:
			f.Cause = q.Cause
			f.Cause.Tried = ""
		default:
			q.begin(ctx)
			q.Cause = trials.choose(q)
			if f.Cause = q.Cause; f.Step != nil && compared < maxCompared {
				f.Since, compared = q.sinceLastPass(), compared+1
			}
		}
		if c.Keep != nil && (f.Step == nil || f.StepID != "") {
			c.Keep(f.Diagnosis)
		}
	}
	return c.failures
}

// Step explains a failed step of a build on record.
func Step(ctx context.Context, settings config.Settings, build *record.Record, step *record.Step) []Failure {
	return new(Collector).recorded(ctx, settings, build, func(id string) bool { return id == step.ID })
}

// Build explains the failures of a build on record, in steps and outside them.
func Build(ctx context.Context, settings config.Settings, build *record.Record) []Failure {
	return new(Collector).recorded(ctx, settings, build, func(string) bool { return true })
}

// recorded returns the diagnoses that a record has, with new ones for the failed
// steps that have none, and with those that the Collector holds.
func (c *Collector) recorded(ctx context.Context, settings config.Settings, build *record.Record, wanted func(stepID string) bool) []Failure {
	var failures []Failure
	stored, order := map[string]record.Diagnosis{}, map[string]int{}
	for _, d := range build.Diagnoses() {
		if stored[d.StepID] = d; d.StepID == "" && wanted("") && (build.ExitCode != 0 || !build.Finished) {
			failures = append(failures, Failure{Diagnosis: d})
		}
	}
	for step := range build.Steps(record.Brief) {
		if step.Result != record.Failed || !wanted(step.ID) {
			continue
		}
		order[step.ID] = len(order) + 1
		if d, ok := stored[step.ID]; !ok {
			c.Add(settings, cmp.Or(build.Step(step.ID), step))
		} else {
			if d.First.Severity == "" {
				d.First = lastLines(plain(string(step.Output)))
			}
			step.Output = nil
			failures = append(failures, Failure{Step: step, Diagnosis: d})
		}
	}
	failures = append(failures, c.close(ctx)...)
	for i := range failures {
		failures[i].besideSteps = len(order) > 0
	}
	// What ended a command comes before the steps, unless it says less than they do.
	rank := func(f Failure) int {
		if f.Step == nil && f.Cause.Name == "" && f.First.Severity == "" {
			return len(order) + 1
		}
		return order[f.StepID]
	}
	slices.SortStableFunc(failures, func(a, b Failure) int { return rank(a) - rank(b) })
	return failures
}
