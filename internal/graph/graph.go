// Package graph holds the files and steps of a build, whichever front end
// described them. Ids are dense, so other packages keep their state in slices.
//
// A Graph may be read concurrently, but not while it is being changed.
package graph

import (
	"fmt"
	"slices"
)

// FileID and StepID count from 0.
type (
	FileID int32
	StepID int32
)

// The ids that name nothing.
const (
	NoFile FileID = -1
	NoStep StepID = -1
)

// Graph is the files of a build, and the steps that make them.
type Graph struct {
	Recipes Recipes
	Pools   []Pool
	// Defaults are built when no target is named. If there are none, Roots are.
	Defaults []FileID
	// StateDir holds the logs, relative to the build folder. Empty is the folder.
	StateDir string

	paths     []string
	ids       map[string]FileID
	producers []StepID
	steps     []step
}

type step struct {
	Traits
	inputs, outputs, validations              []FileID
	explicitInputs, orderOnly, explicitOutput int
}

// New returns an empty graph.
func New() *Graph {
	return &Graph{ids: map[string]FileID{}, Pools: []Pool{{}, {Name: "console", Depth: 1}}}
}

// NumFiles is one more than the highest FileID.
func (g *Graph) NumFiles() int { return len(g.paths) }

// NumSteps is one more than the highest StepID.
func (g *Graph) NumSteps() int { return len(g.steps) }

// Intern returns the id of a canonical path, adding the file if it is new.
func (g *Graph) Intern(path string) FileID {
	id, ok := g.ids[path]
	if !ok {
		id = FileID(len(g.paths))
		g.ids[path] = id
		g.paths = append(g.paths, path)
		g.producers = append(g.producers, NoStep)
	}
	return id
}

// Lookup returns the id of a canonical path.
func (g *Graph) Lookup(path string) (FileID, bool) {
	id, ok := g.ids[path]
	return id, ok
}

// Path is a file's canonical path: absolute, or relative to the build folder.
func (g *Graph) Path(id FileID) string { return g.paths[id] }

// Paths is Path for several files.
func (g *Graph) Paths(ids []FileID) []string {
	paths := make([]string, len(ids))
	for i, id := range ids {
		paths[i] = g.Path(id)
	}
	return paths
}

// Producer is the step that makes a file, or NoStep for a source.
func (g *Graph) Producer(id FileID) StepID { return g.producers[id] }

// AddStep adds a step. It fails if another step makes one of the outputs.
func (g *Graph) AddStep(spec Spec) (StepID, error) {
	id := StepID(len(g.steps))
	outputs := slices.Concat(spec.Outputs, spec.ImplicitOutputs)
	if err := g.claim(id, outputs); err != nil {
		return NoStep, err
	}
	g.steps = append(g.steps, step{
		Traits:         spec.Traits,
		inputs:         slices.Concat(spec.Inputs, spec.ImplicitInputs, spec.OrderOnlyInputs),
		outputs:        outputs,
		validations:    slices.Clone(spec.Validations),
		explicitInputs: len(spec.Inputs),
		orderOnly:      len(spec.OrderOnlyInputs),
		explicitOutput: len(spec.Outputs),
	})
	return id, nil
}

// Extend gives a step the implicit inputs and outputs that its dyndep file names.
func (g *Graph) Extend(id StepID, inputs, outputs []FileID) error {
	if err := g.claim(id, outputs); err != nil {
		return err
	}
	s := &g.steps[id]
	s.inputs = slices.Insert(s.inputs, len(s.inputs)-s.orderOnly, inputs...)
	s.outputs = append(s.outputs, outputs...)
	return nil
}

func (g *Graph) claim(id StepID, outputs []FileID) error {
	for _, output := range outputs {
		if g.producers[output] != NoStep {
			return fmt.Errorf("multiple rules generate %s", g.Path(output))
		}
		g.producers[output] = id
	}
	return nil
}

// Traits returns a step's traits, which the caller may change.
func (g *Graph) Traits(id StepID) *Traits { return &g.steps[id].Traits }

// Inputs are a step's explicit, implicit and order-only inputs, in that order.
func (g *Graph) Inputs(id StepID) []FileID { return g.steps[id].inputs }

// ExplicitInputs are the inputs that $in names.
func (g *Graph) ExplicitInputs(id StepID) []FileID {
	return g.steps[id].inputs[:g.steps[id].explicitInputs]
}

// Dependencies are the explicit and implicit inputs: those whose change makes
// the step out of date.
func (g *Graph) Dependencies(id StepID) []FileID {
	s := &g.steps[id]
	return s.inputs[:len(s.inputs)-s.orderOnly]
}

// Outputs are a step's explicit and implicit outputs, in that order.
func (g *Graph) Outputs(id StepID) []FileID { return g.steps[id].outputs }

// ExplicitOutputs are the outputs that $out names.
func (g *Graph) ExplicitOutputs(id StepID) []FileID {
	return g.steps[id].outputs[:g.steps[id].explicitOutput]
}

// Validations are built whenever the step is wanted, but it does not wait for them.
func (g *Graph) Validations(id StepID) []FileID { return g.steps[id].validations }

// Roots are the outputs that no step has as an input.
func (g *Graph) Roots() []FileID {
	used := make([]bool, g.NumFiles())
	for id := range g.steps {
		for _, input := range g.steps[id].inputs {
			used[input] = true
		}
	}
	var roots []FileID
	for id := range g.steps {
		for _, output := range g.steps[id].outputs {
			if !used[output] {
				roots = append(roots, output)
			}
		}
	}
	return roots
}
