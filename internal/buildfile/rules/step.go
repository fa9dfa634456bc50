package rules

import (
	"cmp"
	"fmt"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/graph"
	"github.com/saggar-build/saggar/internal/shell"
)

// recipes is indexed by step.
type recipes []graph.Recipe

// Recipe implements graph.Recipes.
func (r *recipes) Recipe(id graph.StepID) (graph.Recipe, error) { return (*r)[id], nil }

// step is a step apart from its command.
type step struct {
	// name is the kind of work, and subject what it is done to.
	name, subject string
	outputs       []string
	inputs        []string
	implicit      []string
	orderOnly     []string
	hermetic      bool
}

type chosenTool struct {
	driver.Tool
	driver driver.Driver
	err    error
}

func (a *Analysis) tool(role driver.Role) *chosenTool {
	t := a.tools[role]
	if t == nil {
		t = &chosenTool{}
		t.Tool, t.driver, t.err = a.Tools.Choose(a.ctx, role)
		a.tools[role] = t
	}
	return t
}

// spell adds a step whose command the driver of a role writes.
func (r *rule) spell(role driver.Role, req driver.SpellRequest, s step) {
	if r.failure != nil {
		return
	}
	tool := r.tool(role)
	if r.fail("", tool.err); tool.err != nil {
		return
	}
	req.Tool, req.Dir = tool.Tool, r.workspace.Root
	spelling, err := tool.driver.Spell(r.ctx, req)
	if err != nil {
		r.failf("", "%s cannot %s %s: %w", tool.Path, s.name, cmp.Or(s.subject, req.Output), err)
		return
	}
	commands := spelling.Commands
	// ar adds to what is there. lib does not, and runs where there may be no rm.
	if req.Kind == driver.Archive && !r.platform().isMSVC() {
		commands = append([][]string{{"rm", "-f", req.Output}}, commands...)
	}
	s.outputs, s.subject = []string{req.Output}, cmp.Or(s.subject, req.Output)
	spec := graph.Spec{ImplicitOutputs: r.intern(spelling.SideOutputs)}
	if spelling.Depfile != "" {
		spec.Deps, spec.HasDepfile = graph.GCCDeps, true
	} else if spelling.ShowsIncludes {
		spec.Deps = graph.MSVCDeps
	}
	recipe := graph.Recipe{Command: shell.Join(commands...), Depfile: spelling.Depfile, IncludePrefix: spelling.IncludePrefix}
	r.fail("", r.addStep(s, spec, recipe))
}

// run adds a step that no driver spells.
func (r *rule) run(s step, args []string) {
	if r.failure == nil {
		r.fail("", r.addStep(s, graph.Spec{Traits: graph.Traits{Hermetic: s.hermetic}}, graph.Recipe{Command: shell.Join(args)}))
	}
}

// group stands one name for several files, so that the lists of a long chain of
// libraries do not grow along it.
func (r *rule) group(name string, files []string) []string {
	if len(files) < 2 || r.failure != nil {
		return files
	}
	name = r.intermediate(name).path
	r.fail("", r.Group("phony", name, files))
	return []string{name}
}

// Group adds a step that does nothing but need some files.
func (a *Analysis) Group(kind, name string, files []string) error {
	s := step{name: kind, outputs: []string{name}, inputs: files}
	return a.addStep(s, graph.Spec{Traits: graph.Traits{Phony: true}}, graph.Recipe{})
}

func (a *Analysis) addStep(s step, spec graph.Spec, recipe graph.Recipe) error {
	spec.Outputs, spec.Inputs = a.intern(s.outputs), a.intern(s.inputs)
	spec.ImplicitInputs, spec.OrderOnlyInputs = a.intern(s.implicit), a.intern(s.orderOnly)
	spec.Dyndep = graph.NoFile
	recipe.Rule = s.name
	if !spec.Phony {
		spec.CommandHash, recipe.Description = recipe.Hash(), s.name+" "+s.subject
	}
	for _, id := range append(spec.Outputs, spec.ImplicitOutputs...) {
		if other := a.Graph.Producer(id); other != graph.NoStep {
			return fmt.Errorf("%s is also made by another step (%s)", a.Graph.Path(id), a.recipes[other].Description)
		}
	}
	_, err := a.Graph.AddStep(spec)
	if err == nil {
		a.recipes = append(a.recipes, recipe)
	}
	return err
}

func (a *Analysis) intern(paths []string) []graph.FileID {
	ids := make([]graph.FileID, len(paths))
	for i, path := range paths {
		ids[i] = a.Graph.Intern(path)
	}
	return ids
}
