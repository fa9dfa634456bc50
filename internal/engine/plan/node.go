package plan

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
	"github.com/saggar-build/saggar/toolchain"
)

// Node is an action of a step's graph: commands made exact, as the files are now.
type Node struct {
	*Step
	// Name is for messages. Part is the name of a driver's action, and is empty for
	// the node that stands for the whole step.
	Name, Part string
	// Plans has one for each call.
	Plans    []driver.Plan
	Commands []action.Command
	Env      Environment
	Observe  bool
	// Sealed steps have the pinned environment and no network.
	Sealed bool
	// UnknownCode names code of the step's that no driver knows. It is then not sealed.
	UnknownCode string
	// Uncacheable says why the cache is not to be used.
	Uncacheable string
	// Roots were asked of the drivers. Mapping is what keys are spelled with, and is
	// empty unless every call is relocated. Visible are those of it that keep their paths.
	Roots, Mapping, Visible relocate.Mapping

	// Outputs are by real path.
	Outputs []driver.Output
	// Earlier are the files that the step wrote last time.
	Earlier []string
	// Foreign holds the stamps of outputs that are there already, but that only
	// the manifest says the tools write. They may be the user's, and are kept.
	Foreign map[string]files.Stamp
	// Declared are the inputs that are known before the step runs.
	Declared []files.FileState
	// Quoted are the real paths of files that are keyed by their text: the response
	// file, and those that the drivers name. They are not among the inputs.
	Quoted []string
	// Depfile is a real path, or empty. The scheduler removes it after the step, so it
	// does not count for being up to date.
	Depfile string
}

// Plan asks the drivers, and reads the declared inputs. The error may be an *Opaque.
func (s *Step) Plan(ctx context.Context) (*Node, error) {
	if err := s.checkTools(); err != nil {
		return nil, err
	}
	return s.plan(ctx, s.observable())
}

// AsObserved returns the node that a machine with observation would have in place of
// this one, or nil if that is no other or has no results.
func (n *Node) AsObserved(ctx context.Context) *Node {
	if n.Observe || !n.Sealed || runtime.GOOS != "linux" || slices.ContainsFunc(n.Calls, func(c Call) bool { return c.Tool.Unobserved }) {
		return nil
	}
	observed, err := n.plan(ctx, true)
	if err != nil || observed.Uncacheable != "" {
		return nil
	}
	return observed
}

func (s *Step) plan(ctx context.Context, observe bool) (*Node, error) {
	p := s.Planner
	n := &Node{Step: s, Name: s.Invocation.Name(), Observe: observe, Sealed: p.Settings.Hermetic != config.HermeticOff, Roots: s.Roots()}
	if s.Invocation.Earlier != nil {
		n.Earlier = s.Invocation.Earlier()
	}
	if !p.Settings.Cache {
		n.Uncacheable = "the cache is turned off"
	}
	if !s.IsScript() {
		n.Mapping = n.Roots
	} else if !n.Observe {
		n.Uncacheable = "without observation, nothing can tell what its command reads"
	}
	n.unsealForPreloads()
	if err := n.analyzeAll(ctx); err != nil {
		return nil, err
	}
	if n.UnknownCode != "" && !s.IsScript() && len(n.Roots) > 0 && p.Settings.Relocate != config.RelocateOn {
		// With nothing to cache, it may as well have its command as written.
		n.Roots, n.Mapping = nil, nil
		if err := n.analyzeAll(ctx); err != nil {
			return nil, err
		}
	}
	n.Env = n.pin()
	return n, n.declare()
}

func (s *Step) checkTools() error {
	for _, tool := range s.Tools() {
		if lock := s.Planner.Lock; lock != nil {
			if err := lock.Check(tool.Locked()); err != nil {
				return err
			}
		}
	}
	return s.needsPrivileges()
}

// Request is the question to the driver of one call.
func (n *Node) Request(call int) driver.AnalyzeRequest {
	c := &n.Calls[call]
	return driver.AnalyzeRequest{
		Tool:     c.Tool.Tool,
		Command:  driver.Command{Args: c.Args, Dir: n.Dir, Env: n.callerEnv()},
		Observed: n.Observe,
		Roots:    n.Roots,
	}
}

func (n *Node) analyzeAll(ctx context.Context) error {
	if n.Plans, n.Commands = nil, nil; n.IsScript() {
		n.Commands = []action.Command{sandbox.Shell(n.Invocation.Command, n.Dir)}
	}
	for i := range n.Calls {
		if err := n.analyze(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) analyze(ctx context.Context, call int) error {
	c := &n.Calls[call]
	d, err := c.Tool.Open()
	if err != nil {
		return n.Planner.DriverFailed(err)
	}
	plan, err := d.Analyze(ctx, n.Request(call))
	switch {
	case err != nil:
		return n.Planner.DriverFailed(err)
	case plan.Opaque != "":
		return &Opaque{Reason: plan.Opaque}
	case len(plan.Args) == 0:
		return n.Planner.DriverFailed(fmt.Errorf("the %s driver planned no command", c.Tool.Driver))
	}
	if c.Tool.Wrapper != "" {
		n.unseal(fmt.Sprintf("%s is a compiler wrapper (%s)", c.Found.Path, c.Tool.Wrapper))
	} else if plan.UnknownCode != "" {
		n.unseal("no driver knows " + plan.UnknownCode)
	}
	n.Uncacheable = cmp.Or(n.Uncacheable, plan.Uncacheable)
	if !plan.Relocated {
		n.Mapping = nil
	}
	program := c.Found.Path
	if c.stdout != "" {
		redirected := sandbox.Shell(shell.Join(plan.Args)+" > "+shell.QuotePOSIX(c.stdout), n.Dir)
		program, plan.Args = redirected.Path, redirected.Args
		plan.Outputs = append(plan.Outputs, driver.Output{Path: c.stdout, Listing: plan.Kind == driver.Scan})
	}
	n.Plans = append(n.Plans, plan)
	n.Commands = append(n.Commands, action.Command{Path: program, Args: plan.Args, Dir: n.Dir})
	return nil
}

// declare works out the outputs, and reads the inputs that are known already.
func (n *Node) declare() error {
	n.Foreign = map[string]files.Stamp{}
	places, inputs := files.NewSetIn(n.Dir), files.NewSetIn(n.Dir)
	addOutput := func(output driver.Output, dir string) string {
		output.Path = places.Locate(toolchain.Abs(dir, output.Path))
		if known := n.Output(output.Path); known != nil {
			known.Listing = known.Listing || output.Listing
		} else {
			n.Outputs = append(n.Outputs, output)
		}
		return output.Path
	}
	for i, path := range n.Invocation.Outputs {
		// Generators declare outputs that a link does not always write.
		addOutput(driver.Output{Path: path, Optional: i > 0 && !n.IsScript()}, n.Planner.Dir)
	}
	if n.Invocation.Depfile != "" {
		n.Depfile = addOutput(driver.Output{Path: n.Invocation.Depfile, Optional: true, Listing: true}, n.Planner.Dir)
	}
	for _, path := range n.Invocation.Inputs {
		inputs.Add(toolchain.Abs(n.Planner.Dir, path), files.Content)
	}
	// What the chain itself removes or makes is no input, whatever reads it later.
	var own []string
	for _, path := range n.removals {
		own = append(own, files.Fold(places.Locate(path)))
	}
	for _, plan := range n.Plans {
		for _, path := range plan.Inputs {
			if path = toolchain.Abs(n.Dir, path); !slices.Contains(own, files.Fold(places.Locate(path))) {
				inputs.Add(path, files.Content)
			}
		}
		for _, path := range plan.Quoted {
			n.Quoted = append(n.Quoted, inputs.Add(toolchain.Abs(n.Dir, path), files.Content))
		}
		for _, output := range plan.Outputs {
			own = append(own, files.Fold(addOutput(output, n.Dir)))
		}
	}
	for _, path := range n.removals {
		if n.Output(places.Locate(path)) == nil {
			return &Opaque{Reason: "it removes " + filepath.Base(path) + ", which is not its output"}
		}
	}
	for _, output := range n.Outputs {
		switch stamp := files.Lstat(output.Path); {
		case stamp.Kind == files.Absent:
		case stamp.Kind != files.File:
			return &Opaque{Reason: fmt.Sprintf("its output %s is not a plain file", output.Path)}
		case n.Planner.KeepsOutputs, !n.IsScript() && output.Path != n.Depfile && !slices.Contains(own, files.Fold(output.Path)) && !slices.Contains(n.Earlier, output.Path):
			n.Foreign[output.Path] = stamp
		}
	}
	if n.Invocation.ResponseFile != "" {
		n.Quoted = append(n.Quoted, inputs.Add(toolchain.Abs(n.Planner.Dir, n.Invocation.ResponseFile), files.Content))
	}
	for _, path := range n.Quoted {
		inputs.Remove(path)
	}
	n.Declared = n.Answer(inputs)
	return nil
}

// Answer leaves out the folders above the roots, whose names would tie a
// relocated result to one place.
func (n *Node) Answer(set *files.Set) []files.FileState {
	if len(n.Mapping) > 0 {
		set.RemoveFunc(func(p files.Probe) bool { return p.Query != files.Names && n.Mapping.Above(p.Path) })
	}
	return n.Planner.Reader.Answer(set)
}

// Output returns the output at a real path, or nil.
func (n *Node) Output(path string) *driver.Output {
	if i := slices.IndexFunc(n.Outputs, func(o driver.Output) bool { return files.Same(o.Path, path) }); i >= 0 {
		return &n.Outputs[i]
	}
	return nil
}

// Updates reports whether the step reads an output's old content, as ar does.
func (n *Node) Updates(path string) bool {
	return slices.ContainsFunc(n.Declared, func(s files.FileState) bool { return files.Same(s.Path, path) })
}

// UpdatesAny reports whether that holds for any output.
func (n *Node) UpdatesAny() bool {
	return slices.ContainsFunc(n.Outputs, func(output driver.Output) bool { return n.Updates(output.Path) })
}

// ClearOutputs removes what the step wrote last time, or a file that it does not
// write now would pass for its work.
func (n *Node) ClearOutputs() {
	for _, path := range n.Cleared() {
		_ = os.Remove(path)
	}
}

// Cleared returns the outputs that ClearOutputs removes.
func (n *Node) Cleared() (paths []string) {
	for _, output := range n.Outputs {
		if _, foreign := n.Foreign[output.Path]; !foreign && !n.Updates(output.Path) && !n.buildsOn(output.Path) {
			paths = append(paths, output.Path)
		}
	}
	return paths
}
