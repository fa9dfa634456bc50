package runner

import (
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/graph"
)

// Inputs returns what a step read and looked for in vain when it last ran. It is
// empty if that is not tracked, as for an opaque step.
func (f *Folder) Inputs(id graph.StepID) []files.Entry { return f.state().Inputs(f.key(id)) }
