package verify

import (
	"context"
	"os"
	"slices"

	"github.com/saggar-build/saggar/internal/store/record"
)

// Opaque is a step that no driver knows, and that may so have side effects.
type Opaque struct {
	Outputs []string
	Command string
}

// chooseOpaque decides which opaque steps are repeated, before any step is.
func (v *verifier) chooseOpaque(ctx context.Context) {
	// An upload or an install leaves an empty stamp, of which there is nothing to
	// compare. A step that others wait for may write more than it declares.
	awaited := map[*step]bool{}
	for _, s := range slices.Backward(v.steps) {
		if s.verdict == undecided && !s.known && !awaited[s] && !slices.ContainsFunc(s.outputs, hasContent) {
			s.skip("its outputs are empty and no compared step follows it, so it runs only for its side effects")
		}
		for _, before := range s.after {
			awaited[before] = awaited[before] || awaited[s] || s.verdict == undecided
		}
	}
	steps := slices.DeleteFunc(slices.Clone(v.steps), func(s *step) bool { return s.known || s.verdict != undecided })
	var opaque []Opaque
	for _, s := range steps {
		opaque = append(opaque, Opaque{s.job.Outputs, record.Mask(s.job.Recipe.Command)})
	}
	if len(opaque) > 0 && !v.MayRepeat(ctx, opaque) {
		for _, s := range steps {
			s.skip("it may have side effects, so it was not repeated")
		}
	}
}

func hasContent(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Size() > 0
}
