package runner

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/relocate"
)

// roots takes what it needs from the graph now, while nothing is changing it,
// but looks at the file system only if a known step runs.
func (f *Folder) roots() func() relocate.Mapping {
	var sources []string
	// consumers are the steps that wait for another's output.
	consumers := map[graph.StepID]graph.Traits{}
	if relocate.Applies(f.Settings.Relocation(), f.dir, f.env) {
		for id := range graph.StepID(f.graph.NumSteps()) {
			traits := f.graph.Traits(id)
			if traits.Phony || traits.Generator {
				continue
			}
			for _, input := range f.graph.ExplicitInputs(id) {
				if f.graph.Producer(input) == graph.NoStep {
					sources = append(sources, f.graph.Path(input))
				}
			}
			// Generators put their install and test targets in the console pool.
			if traits.Pool != graph.ConsolePool && slices.ContainsFunc(f.graph.Inputs(id), f.isBuilt) {
				consumers[id] = *traits
			}
		}
	}
	return sync.OnceValue(func() relocate.Mapping {
		roots := relocate.Choose(f.Settings.Relocation(), f.dir, sources, f.env)
		if slices.ContainsFunc(roots, func(root driver.Root) bool { return root.Temporary }) && f.mayRunOutputs(consumers) {
			// What it runs would look for its files while they are still there.
			for i := range roots {
				roots[i].Temporary = false
			}
		}
		return roots
	})
}

// isBuilt reports whether a command makes a file, or one that it stands for.
func (f *Folder) isBuilt(file graph.FileID) bool {
	producer := f.graph.Producer(file)
	return producer != graph.NoStep && (!f.graph.Traits(producer).Phony || len(f.graph.Inputs(producer)) > 0)
}

// mayRunOutputs reports whether one of the steps is more than known tools and file utilities.
func (f *Folder) mayRunOutputs(steps map[graph.StepID]graph.Traits) bool {
	for id, traits := range steps {
		step, err := recognize(context.Background(), f.engine.Planner, f.graph, id, traits)
		if opaque, ok := errors.AsType[*plan.Opaque](err); ok && opaque.RunsNoOutput {
			continue
		}
		if err != nil || step.IsScript() {
			return true
		}
	}
	return false
}
