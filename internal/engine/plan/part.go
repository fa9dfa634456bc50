package plan

import (
	"fmt"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain"
)

// sharedName stands in keys for the folder through which a step's actions pass files.
const sharedName = "/saggar/scratch"

// Split returns the node for one action of the driver's graph. shared is the real
// folder for driver.Scratch. The actions that it depends on must have run.
func (n *Node) Split(a driver.Action, shared string) (*Node, error) {
	if a.Name == "" || len(a.Args) == 0 {
		return nil, fmt.Errorf("the %s driver planned an action with no name or no command", n.Calls[0].Tool.Driver)
	}
	args := InScratch(a.Args, shared)
	program, ok := toolchain.LookPath(args[0], n.Dir, n.Env.All)
	if !ok {
		return nil, &MissingTool{Name: args[0]}
	}
	whole := &n.Plans[0]
	plan := driver.Plan{Args: args, Inputs: append(InScratch(a.Inputs, shared), program), Programs: whole.Programs, Facts: whole.Facts}
	for _, output := range a.Outputs {
		output.Path = InScratch([]string{output.Path}, shared)[0]
		plan.Outputs = append(plan.Outputs, output)
	}
	step := *n.Step
	step.Invocation, step.removals = &Invocation{Command: n.Invocation.Command, Rule: n.Invocation.Rule + " " + a.Name}, nil
	part := &Node{
		Step: &step, Name: n.Name + " (" + a.Name + ")", Part: a.Name, Plans: []driver.Plan{plan},
		Commands: []action.Command{{Path: program, Args: args, Dir: n.Dir}}, Env: n.Env, Observe: true, Sealed: true, Visible: n.Visible,
		Mapping: n.Mapping.Union(relocate.Mapping{{Path: shared, Name: sharedName, Temporary: true}}),
	}
	return part, part.declare()
}
