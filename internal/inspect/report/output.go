package report

import (
	"strings"

	"github.com/saggar-build/saggar/toolchain/plaintext"
)

// A step's output is cut to maxOutput, and once the report holds outputBudget,
// to smallOutput. A failed step is exempt from the budget.
const (
	maxOutput    = 64 << 10
	outputBudget = 8 << 20
	smallOutput  = 512
)

// setOutput keeps about limit bytes of what a step printed: the start, the end, and
// what surrounds the message of its first error, if it has one.
func (s *Step) setOutput(output []byte, message string, limit int) {
	text := strings.ReplaceAll(plaintext.Uncoloured(string(output)), "\x1b", "")
	at := -1
	if message != "" {
		at = strings.Index(text, message)
	}
	var kept strings.Builder
	end := 0
	keep := func(from, to int) {
		if from, to = max(from, end), min(to, len(text)); from >= to {
			return
		}
		if from > end {
			kept.WriteString("\n[" + s.whereTheRestIs() + "]\n")
		}
		if from <= at && at < to {
			s.ErrorLine = 1 + strings.Count(kept.String(), "\n") + strings.Count(text[from:at], "\n")
		}
		kept.WriteString(text[from:to])
		end = to
	}
	if len(text) <= limit {
		keep(0, limit)
	}
	keep(0, limit/4)
	from := max(limit/4, at-limit/8)
	keep(from, from+limit/2)
	keep(len(text)-limit/4, len(text))
	s.Output = kept.String()
}

func (s *Step) whereTheRestIs() string {
	if s.ID == "" {
		return "more is left out here"
	}
	return "saggar show " + s.ID + " prints what is left out here"
}
