package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/inspect/diagnose"
)

// outcome is what `saggar build --outcome` tells the Python package, which ships
// with the binary.
type outcome struct {
	Failures []failedStep `json:"failures"`
	Notices  []string     `json:"notices"`
	// Summary covers all the failures. It is not printed: Python raises it.
	Summary string `json:"summary"`
	// Error is why the build stopped.
	Error       string `json:"error"`
	Interrupted bool   `json:"interrupted"`
	OutOfTime   bool   `json:"out_of_time"`
	// Steps answers a request, by each step's place in the manifest.
	Steps map[graph.StepID]*stepOutcome `json:"steps"`
}

type failedStep struct {
	Output     string `json:"output"`
	Command    string `json:"command"`
	FirstError string `json:"first_error"`
	Replay     string `json:"replay"`
	Summary    string `json:"summary"`
}

// writeOutcome does nothing without a path. A reader that finds no file falls
// back on the exit code.
func writeOutcome(path string, failures []diagnose.Failure, notices []string, asked *request, stopped error, advice string) {
	if path == "" {
		return
	}
	o := outcome{Notices: notices}
	if asked != nil {
		o.Steps = asked.outcomes
		// A script is told of its earliest step that failed, so the summary leads with that.
		order := map[string]graph.StepID{}
		for id, step := range o.Steps {
			order[step.Output] = id
		}
		slices.SortStableFunc(failures, func(a, b diagnose.Failure) int { return cmp.Compare(order[a.Step.Name()], order[b.Step.Name()]) })
	}
	o.Summary = diagnose.Summary(failures)
	if stopped != nil {
		o.Error, o.Interrupted = strings.TrimSpace(stopped.Error()+"\n"+advice), errors.Is(stopped, schedule.ErrInterrupted)
		o.OutOfTime = errors.As(stopped, new(config.OutOfTime))
	}
	for _, f := range failures {
		o.Failures = append(o.Failures, failedStep{f.Step.Outputs[0], f.Step.Command, f.Headline(), f.Replay(), diagnose.Summary([]diagnose.Failure{f})})
	}
	if data, err := json.Marshal(o); err == nil {
		_ = os.WriteFile(path, data, 0o600)
	}
}
