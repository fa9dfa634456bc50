package rules

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/build/graph"
)

// recipes has a writer for each step. A command is written anew when it is wanted: those
// of a chain of libraries have, together, a length that grows by its square.
type recipes struct {
	mu      sync.Mutex
	writers []recipeWriter
}

type recipeWriter func() (graph.Recipe, error)

// Recipe implements graph.Recipes.
func (r *recipes) Recipe(id graph.StepID) (graph.Recipe, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.writers[id]()
}

// tooLong reports whether a command must be put in a file. Linux gives a shell at
// most 128K as one argument, and cmd.exe takes 8,191 characters.
func (a *Analysis) tooLong(command string) bool {
	return !a.ForQuery && (len(command) > 100<<10 || len(command) > 8000 && runtime.GOOS == "windows")
}

// step is a step apart from its command.
type step struct {
	// name is the kind of work, and subject what it is done to.
	name, subject string
	outputs       []string
	inputs        []string
	implicit      []string
	orderOnly     []string
	hermetic      bool
	// dir, if set, is a mirror of the root in which the command runs.
	dir string
	// owner is the rule that has the step, if it has a command.
	owner *target
	// linked is a hash of where the links that the command names lead. A file's
	// time does not show that one now leads to another.
	linked uint64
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

// spell adds a step whose command the driver of a role writes. The request must
// be the same each time that it is asked for.
func (r *rule) spell(role driver.Role, request func() driver.SpellRequest, s step) {
	if r.checkFeatures(); r.failure != nil {
		return
	}
	tool := r.tool(role)
	r.fail("", tool.err)
	r.fail("", r.checkCompiler())
	if len(r.setEnv) > 0 && runtime.GOOS == "windows" {
		r.failf("", "--action_env=%s is not supported for compilers on Windows", strings.SplitN(r.setEnv[0], "=", 2)[0])
	}
	if r.failure != nil || r.NoCommands {
		return
	}
	dir := s.dir
	s.owner = r.target
	spelling, recipe, err := r.spelled(r.ctx, tool, request(), dir)
	if s.subject = cmp.Or(s.subject, s.outputs[0]); err != nil {
		r.failf("", "%s cannot %s %s: %w", tool.Path, s.name, s.subject, err)
		return
	}
	spec := graph.Spec{ImplicitOutputs: r.intern(spelling.SideOutputs)}
	if spelling.Depfile != "" {
		spec.Deps, spec.HasDepfile = graph.GCCDeps, true
	} else if spelling.ShowsIncludes {
		spec.Deps = graph.MSVCDeps
	}
	spec.CommandHash = recipe.Hash() + s.linked
	r.fail("", r.addStep(s, spec, func() (graph.Recipe, error) {
		_, recipe, err := r.spelled(context.WithoutCancel(r.ctx), tool, request(), dir)
		return recipe, err
	}))
}

func (r *rule) spelled(ctx context.Context, tool *chosenTool, req driver.SpellRequest, dir string) (driver.Spelling, graph.Recipe, error) {
	req.Tool, req.Dir, req.BazelFlags = tool.Tool, r.workspace.Root, true
	req.WarningsAreErrors = r.feature("treat_warnings_as_errors", false)
	spelling, err := tool.driver.Spell(ctx, req)
	command := r.command(req, spelling.Commands)
	if r.tooLong(command) {
		req.ResponseFile = req.Output + ".rsp"
		spelling, err = tool.driver.Spell(ctx, req)
		command = r.command(req, spelling.Commands)
	}
	if dir != "" {
		command = shell.QuotePOSIX("cd", "./"+dir) + " && " + command
	}
	recipe := graph.Recipe{Command: command, Depfile: spelling.Depfile, IncludePrefix: spelling.IncludePrefix}
	if spelling.ResponseContent != "" {
		recipe.ResponseFile, recipe.ResponseContent = req.ResponseFile, spelling.ResponseContent
	}
	return spelling, recipe, err
}

func (r *rule) command(req driver.SpellRequest, commands [][]string) string {
	// ar adds to what is there. lib does not, and runs where there may be no rm.
	if req.Kind == driver.Archive && !r.platform().isMSVC() {
		return shell.Join(append([][]string{{"rm", "-f", req.Output}}, commands...)...)
	}
	var env strings.Builder
	for _, entry := range r.setEnv {
		// PATH has served to choose the tool, which finds its own programs.
		if name, value, _ := strings.Cut(entry, "="); name != "PATH" {
			env.WriteString(name + "=" + shell.QuotePOSIX(value) + " ")
		}
	}
	if env.Len() == 0 {
		return shell.Join(commands...)
	}
	lines := make([]string, len(commands))
	for i, args := range commands {
		lines[i] = env.String() + shell.Join(args)
	}
	return strings.Join(lines, " && ")
}

// run adds a step that no driver spells.
func (r *rule) run(s step, write func() graph.Recipe) {
	if r.failure == nil {
		recipe := write()
		spec := graph.Spec{Traits: graph.Traits{Hermetic: s.hermetic, CommandHash: recipe.Hash()}}
		r.own(s.outputs...)
		s.owner = r.target
		r.fail("", r.addStep(s, spec, func() (graph.Recipe, error) { return write(), nil }))
	}
}

// group stands one name for several files, so that the lists of a long chain of
// libraries do not grow along it.
func (r *rule) group(name string, files []string) []string {
	if len(files) < 2 {
		return files
	}
	return r.groupAs(r.intermediate(name+".group").path, files)
}

func (r *rule) groupAs(name string, files []string) []string {
	if files = union(files); len(files) < 2 || r.failure != nil {
		return files
	}
	r.fail("", r.Group("phony", name, files))
	return []string{name}
}

// Group adds a step that does nothing but need some files.
func (a *Analysis) Group(kind, name string, files []string) error {
	s := step{name: kind, outputs: []string{name}, inputs: files}
	return a.addStep(s, graph.Spec{Traits: graph.Traits{Phony: true}}, func() (graph.Recipe, error) { return graph.Recipe{}, nil })
}

func (a *Analysis) addStep(s step, spec graph.Spec, write recipeWriter) error {
	spec.Outputs, spec.Inputs = a.intern(s.outputs), a.intern(s.inputs)
	spec.ImplicitInputs, spec.OrderOnlyInputs = a.intern(s.implicit), a.intern(s.orderOnly)
	spec.Dyndep = graph.NoFile
	for _, id := range append(spec.Outputs, spec.ImplicitOutputs...) {
		if step := a.Graph.Producer(id); step != graph.NoStep {
			other, _ := a.recipes.Recipe(step)
			return fmt.Errorf("%s is also made by another step (%s)", a.Graph.Path(id), other.Description)
		}
	}
	if _, err := a.Graph.AddStep(spec); err != nil {
		return err
	}
	name, description, owner := s.name, "", s.owner
	if !spec.Phony {
		description = s.name + " " + s.subject
	}
	a.recipes.writers = append(a.recipes.writers, func() (graph.Recipe, error) {
		recipe, err := write()
		if recipe.Rule, recipe.Description = name, description; owner != nil {
			recipe.Targets = append([]string{owner.label.String()}, owner.aliases...)
		}
		return recipe, err
	})
	return nil
}

func (a *Analysis) intern(paths []string) []graph.FileID {
	ids := make([]graph.FileID, len(paths))
	for i, path := range paths {
		ids[i] = a.Graph.Intern(path)
	}
	return ids
}
