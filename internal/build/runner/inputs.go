package runner

import (
	"strings"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/engine/plan"
)

// Inputs returns what a step read and looked for in vain when it last ran. It is
// empty if that is not tracked, as for an opaque step.
func (f *Folder) Inputs(id graph.StepID) []files.Entry { return f.state().Inputs(f.key(id)) }

// IsUnsettled reports whether a known step that has just run is out of date
// already, as when a header was edited under it. Its Inputs then prove nothing.
func (f *Folder) IsUnsettled(id graph.StepID) bool {
	recorded, ok := f.state().Context(f.key(id))
	return ok && !strings.HasPrefix(recorded, opaquePrefix) && f.engine.Planner.Unmet(plan.Conditions(recorded)) != ""
}
