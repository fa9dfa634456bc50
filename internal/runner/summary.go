package runner

import (
	"fmt"
	"strings"
)

// Summary says which known steps failed, and how to see each. It is empty if
// none did.
func (s *Session) Summary() string {
	var summary strings.Builder
	for _, failure := range s.Failures() {
		if step := failure.Step; step.Opaque == "" {
			fmt.Fprintf(&summary, "saggar: %s failed with exit code %d; see 'saggar show %s'\n", step.Outputs[0], step.ExitCode, failure.ID)
		}
	}
	return summary.String()
}
