package plan

import (
	"slices"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain"
)

// sharedName stands in keys for the folder through which a step's actions pass files.
const sharedName = "/saggar/scratch"

// Split returns the node for one action of the driver's graph, which has been placed
// in the folder shared. contents stand in its key for its inputs there.
func (n *Node) Split(a driver.GraphAction, shared string, contents []string) (*Node, error) {
	env := n.Env
	env.All = toolchain.Setenv(env.All, a.Env...)
	program, ok := toolchain.LookPath(a.Args[0], n.Dir, env.All)
	if !ok {
		return nil, &MissingTool{Name: a.Args[0]}
	}
	whole := &n.Plans[0]
	plan := driver.Plan{
		Args: a.Args, Inputs: []string{program}, Outputs: a.Outputs, Programs: whole.Programs,
		// Where a tool draws a name at random, two outputs must not come to share it.
		Facts: slices.Concat(whole.Facts, []string{"part of " + n.Mapping.Path(n.Outputs[0].Path)}, a.Env, contents),
	}
	step := *n.Step
	step.Invocation, step.removals = &Invocation{Command: n.Invocation.Command, Rule: n.Invocation.Rule + " " + a.Name}, nil
	part := &Node{
		Step: &step, Name: n.Name + " (" + a.Name + ")", Part: a.Name, Plans: []driver.Plan{plan},
		Commands: []action.Command{{Path: program, Args: a.Args, Dir: n.Dir}}, Env: env, Observe: true, Sealed: true, Visible: n.Visible,
		Mapping: n.Mapping.Union(relocate.Mapping{{Path: shared, Name: sharedName, Temporary: true}}),
	}
	return part, part.declare()
}

// PlaceAction is InScratch for an action of a graph.
func PlaceAction(a driver.GraphAction, shared string) driver.GraphAction {
	one := func(path string) string { return InScratch([]string{path}, shared)[0] }
	a.Args, a.Env, a.Inputs, a.KeyedBy = InScratch(a.Args, shared), InScratch(a.Env, shared), InScratch(a.Inputs, shared), InScratch(a.KeyedBy, shared)
	a.Outputs = slices.Clone(a.Outputs)
	for i := range a.Outputs {
		a.Outputs[i].Path = one(a.Outputs[i].Path)
	}
	if a.Early != nil {
		a.Early = &driver.Early{Args: InScratch(a.Early.Args, shared), Input: one(a.Early.Input), Guess: one(a.Early.Guess)}
	}
	return a
}
