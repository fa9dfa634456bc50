// Package schedule decides which steps of a graph are out of date, and when
// each runs. It knows no compiler, no manifest syntax and no terminal.
package schedule

import (
	"cmp"
	"context"
	"iter"
	"strings"
	"time"
	"unicode"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/exec/action"
)

// Runner produces a step's outputs, by running its command or from a cache.
type Runner interface {
	// Run is called concurrently, once the outputs' folders and the response
	// file exist. It does not read the graph, which may be growing. When ctx
	// ends, Run returns only after the step's processes have.
	Run(ctx context.Context, job *Job) Result
}

// Tracker knows more about what steps depend on than modification times say.
type Tracker interface {
	// Seen yields the files that the tracker has looked at since the graph was
	// loaded, with their modification times, so that none is stat'ed twice.
	Seen() iter.Seq2[graph.FileID, time.Time]
	// Stale says why a step that is up to date by ninja's rules must run all
	// the same, or returns "". It is never asked about phony steps, and only by
	// the goroutine that may change the graph.
	//
	// It is asked during the scan, when restat is about to prune a step, and
	// again for a clean step once the last of its prerequisites that had to run
	// has finished, order-only ones included, since those may have changed a
	// file that the manifest does not name.
	Stale(id graph.StepID) string
	// Finished is called, by the same goroutine, after each step that ran with
	// success, and before any step that waited for it is asked about or run.
	// It reports whether the step edited one of its own inputs in place, as strip
	// does, which is then no reason to run the step again.
	Finished(id graph.StepID) (editedInputs bool)
}

// Job is a step that is ready to run.
type Job struct {
	Step   graph.StepID
	Traits graph.Traits
	Recipe graph.Recipe
	// Inputs are the explicit and implicit inputs that the front end declared.
	// Order-only ones and those found in depfiles are not among them.
	Inputs []string
	// OrderOnly are the order-only inputs.
	OrderOnly []string
	Outputs   []string
	// Reason says why the step is out of date.
	Reason string
	// After is the first output of the step that ends the longest chain of those
	// that it had to wait for in this build, or "".
	After string
	// Slot serves until Run returns.
	Slot *Slot
}

// Label names the step on one line.
func (j *Job) Label() string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, cmp.Or(j.Recipe.Description, j.Recipe.Rule+" "+j.Outputs[0]))
}

// Result is what came of a Job.
type Result struct {
	// ExitCode is 0 for success.
	ExitCode int
	// Interrupted is set when the build's end, or a signal that asks for it,
	// stopped the step.
	Interrupted bool
	// Output includes any message of the runner's. The scheduler closes it.
	Output *action.Output
	// Cached is set when the outputs came from the cache, and Saved is the time saved.
	Cached bool
	Saved  time.Duration
}
