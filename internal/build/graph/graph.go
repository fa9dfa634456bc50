// Package graph holds the files and steps of a build, whichever front end
// described them. Ids are dense, so other packages keep their state in slices.
//
// A Graph may be read concurrently, but not while it is being changed. The
// slices that it returns are its own, and must not be written to.
package graph

import (
	"fmt"
	"slices"

	"github.com/saggar-build/saggar/internal/base/flat"
)

// FileID numbers files from 0.
type FileID int32

// StepID numbers steps from 0.
type StepID int32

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
	// FirstDependent, if set, returns the first output whose command discovered
	// a file as an input. Resolve asks it about files that no step declares.
	FirstDependent func(FileID) (FileID, bool)

	Declared
	producers   []StepID
	extensions  []extension
	dyndepUsers map[FileID][]StepID
}

// Declared is the part of a graph that later changes only add to. So a copy of
// it can be read while the graph goes on growing.
type Declared struct {
	paths flat.Strings
	// backslashes has a bit for each separator of a path that was first written
	// as a backslash. It stops after the last file that has one.
	backslashes []uint64
	steps       []step
	// links holds each step's outputs, inputs and validations, in that order.
	links []FileID
}

type step struct {
	Traits
	// These are positions in links.
	outputs, implicitOutputs, inputs, implicitInputs, orderOnly, validations, end uint32
	// extension counts from 1 in Graph.extensions. Most steps have none.
	extension uint32
}

// An extension replaces the lists of a step that a dyndep file has added to.
type extension struct{ inputs, outputs []FileID }

// New returns an empty graph.
func New() *Graph { return &Graph{Pools: []Pool{{}, {Name: "console", Depth: 1}}} }

// NumFiles is one more than the highest FileID.
func (d *Declared) NumFiles() int { return d.paths.Len() }

// NumSteps is one more than the highest StepID.
func (d *Declared) NumSteps() int { return len(d.steps) }

// Intern returns the id of a canonical path, adding the file if it is new.
func (g *Graph) Intern(path string) FileID { return g.admit(g.paths.Intern(path)) }

func (g *Graph) admit(id int32) FileID {
	if int(id) == len(g.producers) {
		g.producers = append(g.producers, NoStep)
	}
	return FileID(id)
}

// Lookup returns the id of a canonical path.
func (g *Graph) Lookup(path string) (FileID, bool) {
	id, ok := g.paths.Lookup(path)
	return FileID(id), ok
}

// Path is a file's canonical path: absolute, or relative to the build folder.
func (d *Declared) Path(id FileID) string { return d.paths.At(int32(id)) }

// Paths is Path for several files.
func (d *Declared) Paths(ids []FileID) []string {
	paths := make([]string, len(ids))
	for i, id := range ids {
		paths[i] = d.Path(id)
	}
	return paths
}

// Producer is the step that makes a file, or NoStep for a source.
func (g *Graph) Producer(id FileID) StepID { return g.producers[id] }

// AddStep adds a step. It fails if another step makes one of the outputs.
func (g *Graph) AddStep(spec Spec) (StepID, error) {
	id := StepID(len(g.steps))
	for _, outputs := range [][]FileID{spec.Outputs, spec.ImplicitOutputs} {
		for _, output := range outputs {
			if g.producers[output] == id {
				return NoStep, fmt.Errorf("%s is defined as an output multiple times", g.Path(output))
			}
			if err := g.claim(id, output); err != nil {
				return NoStep, err
			}
		}
	}
	add := func(files []FileID) uint32 {
		start := len(g.links)
		g.links = append(g.links, files...)
		return uint32(start)
	}
	g.steps = append(g.steps, step{
		Traits:          spec.Traits,
		outputs:         add(spec.Outputs),
		implicitOutputs: add(spec.ImplicitOutputs),
		inputs:          add(spec.Inputs),
		implicitInputs:  add(spec.ImplicitInputs),
		orderOnly:       add(spec.OrderOnlyInputs),
		validations:     add(spec.Validations),
		end:             add(nil),
	})
	return id, nil
}

// Extend gives a step the implicit inputs and outputs that its dyndep file names.
func (g *Graph) Extend(id StepID, inputs, outputs []FileID) error {
	for _, output := range outputs {
		if err := g.claim(id, output); err != nil {
			return err
		}
	}
	g.extensions = append(g.extensions, extension{
		inputs:  slices.Clip(slices.Concat(g.Dependencies(id), inputs, g.OrderOnlyInputs(id))),
		outputs: slices.Clip(slices.Concat(g.Outputs(id), outputs)),
	})
	g.steps[id].extension = uint32(len(g.extensions))
	return nil
}

func (g *Graph) claim(id StepID, output FileID) error {
	if g.producers[output] != NoStep {
		return fmt.Errorf("multiple rules generate %s", g.Path(output))
	}
	g.producers[output] = id
	return nil
}

// Traits returns a step's traits, which the caller may change.
func (g *Graph) Traits(id StepID) *Traits { return &g.steps[id].Traits }

func (d *Declared) list(start, end uint32) []FileID { return d.links[start:end:end] }

// Inputs are a step's explicit, implicit and order-only inputs, in that order.
func (g *Graph) Inputs(id StepID) []FileID {
	s := &g.steps[id]
	if s.extension != 0 {
		return g.extensions[s.extension-1].inputs
	}
	return g.list(s.inputs, s.validations)
}

// ExplicitInputs are the inputs that $in names.
func (d *Declared) ExplicitInputs(id StepID) []FileID {
	return d.list(d.steps[id].inputs, d.steps[id].implicitInputs)
}

// Dependencies are the explicit and implicit inputs: those whose change makes
// the step out of date.
func (g *Graph) Dependencies(id StepID) []FileID {
	inputs := g.Inputs(id)
	return slices.Clip(inputs[:len(inputs)-len(g.OrderOnlyInputs(id))])
}

// OrderOnlyInputs are the inputs that a step only waits for.
func (d *Declared) OrderOnlyInputs(id StepID) []FileID {
	return d.list(d.steps[id].orderOnly, d.steps[id].validations)
}

// Outputs are a step's explicit and implicit outputs, in that order.
func (g *Graph) Outputs(id StepID) []FileID {
	s := &g.steps[id]
	if s.extension != 0 {
		return g.extensions[s.extension-1].outputs
	}
	return g.list(s.outputs, s.inputs)
}

// ExplicitOutputs are the outputs that $out names.
func (d *Declared) ExplicitOutputs(id StepID) []FileID {
	return d.list(d.steps[id].outputs, d.steps[id].implicitOutputs)
}

// FirstOutput is the path by which messages name a step.
func (d *Declared) FirstOutput(id StepID) string { return d.Path(d.links[d.steps[id].outputs]) }

// Validations are built whenever the step is wanted, but it does not wait for them.
func (d *Declared) Validations(id StepID) []FileID {
	return d.list(d.steps[id].validations, d.steps[id].end)
}

// DyndepUsers are the steps whose dyndep file is file. The first call makes an
// index, so it counts as a change, and must follow the last AddStep.
func (g *Graph) DyndepUsers(file FileID) []StepID {
	if g.dyndepUsers == nil {
		g.dyndepUsers = map[FileID][]StepID{}
		for id := range g.steps {
			if dyndep := g.steps[id].Dyndep; dyndep != NoFile {
				g.dyndepUsers[dyndep] = append(g.dyndepUsers[dyndep], StepID(id))
			}
		}
	}
	return g.dyndepUsers[file]
}

// Roots are the outputs that no step has as an input.
func (g *Graph) Roots() []FileID {
	used := make([]bool, g.NumFiles())
	for id := range StepID(g.NumSteps()) {
		for _, input := range g.Inputs(id) {
			used[input] = true
		}
	}
	var roots []FileID
	for id := range StepID(g.NumSteps()) {
		for _, output := range g.Outputs(id) {
			if !used[output] {
				roots = append(roots, output)
			}
		}
	}
	return roots
}
