package report

import (
	"strings"

	"github.com/saggar-build/saggar/internal/base/secret"
	"github.com/saggar-build/saggar/internal/inspect/diagnose"
)

// Failure is one error, and the steps that had it.
type Failure struct {
	// Summary is what the terminal prints for a build with no other error.
	Summary string `json:"summary"`
	// Error is the first error on one line, as the summary has it.
	Error string `json:"error"`
	// Steps indexes the report's. It is empty for a failure outside a step.
	Steps []int `json:"steps"`
}

// groupFailures puts the diagnosis of a build in the terminal's words and order.
func groupFailures(failures []diagnose.Failure, steps []Step, secrets *secret.Set) []Failure {
	places := map[string]int{}
	for i := range steps {
		places[steps[i].ID] = i
	}
	all := []Failure{}
	for _, group := range diagnose.Group(failures) {
		failure := Failure{Summary: secrets.Mask(diagnose.Summary(group)), Error: secrets.Mask(group[0].Headline()), Steps: []int{}}
		for _, f := range group {
			if f.Step != nil {
				failure.Steps = append(failure.Steps, places[f.Step.ID])
			}
		}
		all = append(all, failure)
	}
	return all
}

// explain adds to a step what is known of its failure.
func (s *Step) explain(f diagnose.Failure, secrets *secret.Set) {
	// The summary's first line would count the errors, to introduce the first.
	f.Errors = min(f.Errors, 1)
	ending, _, _ := strings.Cut(diagnose.Summary([]diagnose.Failure{f}), "\n")
	s.Ending, s.Replay = secrets.Mask(strings.TrimPrefix(ending, "saggar: ")), f.Replay()
}
