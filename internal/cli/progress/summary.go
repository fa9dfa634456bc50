package progress

import (
	"fmt"
	"time"

	"github.com/saggar-build/saggar/internal/base/units"
)

// Summary is the counts on the last line of a build.
type Summary struct {
	Ran, Cached, Failed int
	Took, Saved         time.Duration
	// Reuse, if any, says why steps ran.
	Reuse string
}

func (t Summary) String() string { return t.text(func(failed string) string { return failed }) }

func (t Summary) text(stress func(failed string) string) string {
	line := fmt.Sprintf("%d ran, %d cached", t.Ran, t.Cached)
	if t.Failed > 0 {
		line += ", " + stress(fmt.Sprintf("%d failed", t.Failed))
	}
	line = fmt.Sprintf("%s in %s, %s saved", line, units.Duration(t.Took), units.Duration(t.Saved))
	if t.Reuse != "" {
		line += "; " + t.Reuse
	}
	return line
}
