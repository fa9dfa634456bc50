package diagnose

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/store/record"
)

// Collector explains steps as they fail, and keeps only what a summary needs. So
// a thousand failures do not hold all that each printed and read. The zero value
// is ready, and it is safe for concurrent use.
type Collector struct {
	mu        sync.Mutex
	explainer *Explainer
	failures  []Failure
}

// Add explains a step of a build that has these settings.
func (c *Collector) Add(settings config.Settings, step *record.Step) {
	c.add(context.Background(), settings, step)
}

func (c *Collector) add(ctx context.Context, settings config.Settings, step *record.Step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.explainer == nil {
		c.explainer = New(settings)
	}
	f, brief := c.explain(ctx, step), *step
	brief.Inputs, brief.Output = nil, nil
	f.Step = &brief
	f.copyTexts()
	c.failures = append(c.failures, f)
}

// firstErrors is how much of a long output is searched first for a later failure.
const firstErrors = 64 << 10

// explain reads all of the first failure's output. Of the others a summary has
// only the first error, so theirs go uncounted if that is near the start.
func (c *Collector) explain(ctx context.Context, step *record.Step) Failure {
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

// Close returns the failures, in the order in which they were added.
func (c *Collector) Close() []Failure {
	if c.explainer != nil {
		c.explainer.Close()
	}
	return c.failures
}

// copyTexts clones the strings that are slices of the output, so that it can be
// freed.
func (f *Failure) copyTexts() {
	d := &f.First
	texts := []*string{&d.Message, &d.Code, &d.Location.File, &f.Own.File, &f.OwnLine, &f.Cause.Library}
	d.Excerpt, d.Chain = slices.Clone(d.Excerpt), slices.Clone(d.Chain)
	for _, lines := range [][]string{d.Excerpt, f.Violations} {
		for i := range lines {
			texts = append(texts, &lines[i])
		}
	}
	for i := range d.Chain {
		texts = append(texts, &d.Chain[i].File)
	}
	for _, text := range texts {
		*text = strings.Clone(*text)
	}
}

// Steps explains steps that failed.
func Steps(ctx context.Context, settings config.Settings, failed []*record.Step) []Failure {
	var c Collector
	for _, step := range failed {
		c.add(ctx, settings, step)
	}
	return c.Close()
}

// Build explains the failed steps of a build on record.
func Build(ctx context.Context, settings config.Settings, build *record.Record) []Failure {
	var c Collector
	for step := range build.Steps(record.Brief) {
		if step.Result == record.Failed {
			c.add(ctx, settings, cmp.Or(build.Step(step.ID), step))
		}
	}
	return c.Close()
}
