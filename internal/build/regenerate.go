package build

import (
	"fmt"
	"os"
	"time"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// maxRegenerations stops a manifest that is out of date as soon as it is made.
const maxRegenerations = 100

// EndlessRegeneration is the error of such a manifest.
type EndlessRegeneration struct {
	Manifest string
	Tries    int
	// Input, if known, is the file that keeps it out of date: one that is dated Ahead
	// of the clock, or else one that does not exist.
	Input string
	Ahead time.Duration
}

func (e *EndlessRegeneration) Error() string {
	return fmt.Sprintf("manifest '%s' still dirty after %d tries, perhaps system time is not set", e.Manifest, e.Tries)
}

// note counts a regeneration. From the second, it looks for the input at fault.
func (e *EndlessRegeneration) note(g *graph.Graph, manifest graph.FileID) {
	if e.Tries++; e.Tries < 2 || g.Producer(manifest) == graph.NoStep {
		return
	}
	e.Input, e.Ahead = "", 0
	for _, input := range g.Dependencies(g.Producer(manifest)) {
		if info, err := os.Stat(g.Path(input)); err == nil && time.Until(info.ModTime()) > e.Ahead {
			e.Input, e.Ahead = g.Path(input), time.Until(info.ModTime())
		} else if err != nil && e.Input == "" {
			e.Input = g.Path(input)
		}
	}
}

// isHopeless reports whether to give up. The clock may catch up with a file before ninja
// would, so that counts only if it is much further ahead than all the tries would take.
func (e *EndlessRegeneration) isHopeless(spent time.Duration) bool {
	return e.Tries >= maxRegenerations || e.Tries >= 3 && e.Ahead > 10*maxRegenerations*(spent/time.Duration(e.Tries))
}
