package plan

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain"
)

// maxViolations is how many violations one step's output names.
const maxViolations = 8

// Confinement is all that a step with the environment env may touch under the
// strict setting, if nothing is known of it but what it declares.
func (p *Planner) Confinement(inv *Invocation, env []string, scratch string) *action.Confinement {
	c := &action.Confinement{Scratch: scratch}
	for _, path := range p.Unalias(slices.Concat(inv.Inputs, inv.OrderOnly)) {
		c.Readable = append(c.Readable, toolchain.Abs(p.Dir, path))
	}
	if inv.ResponseFile != "" {
		c.Readable = append(c.Readable, toolchain.Abs(p.Dir, inv.ResponseFile))
	}
	for _, path := range append(slices.Clone(inv.Outputs), inv.Depfile) {
		if path != "" {
			c.Outputs = append(c.Outputs, toolchain.Abs(p.Dir, path))
		}
	}
	for _, folder := range filepath.SplitList(toolchain.Getenv(env, "PATH")) {
		c.Readable = append(c.Readable, p.installation(folder)...)
	}
	return c
}

// installation returns the folder that a folder of programs belongs to, as /opt/gcc
// for /opt/gcc/bin, unless showing that would show the project too.
func (p *Planner) installation(bin string) []string {
	if !filepath.IsAbs(bin) {
		return nil
	}
	bin = filepath.Clean(bin)
	if prefix, ok := toolchain.InstallPrefix(bin); ok && !files.Within(p.Dir, prefix) {
		return []string{prefix}
	}
	if !files.Within(p.Dir, bin) {
		return []string{bin}
	}
	return nil
}

// Confinement adds to the Planner's what the drivers know.
func (n *Node) Confinement(scratch string) *action.Confinement {
	c := n.Planner.Confinement(n.Invocation, n.Env.All, scratch)
	for _, output := range n.Outputs {
		c.Outputs = append(c.Outputs, output.Path)
	}
	for i, plan := range n.Plans {
		for _, path := range slices.Concat(plan.Inputs, plan.SearchDirs) {
			c.Readable = append(c.Readable, toolchain.Abs(n.Dir, path))
		}
		// A step that reports its headers looks for them beside its source first.
		if plan.Source != "" && n.Invocation.ListsHeaders {
			c.Readable = append(c.Readable, filepath.Dir(toolchain.Abs(n.Dir, plan.Source)))
		}
		c.Readable = append(c.Readable, n.Calls[i].Found.Path)
		c.Readable = append(c.Readable, n.Planner.installation(filepath.Dir(n.Calls[i].Found.Real))...)
		for _, entry := range n.Calls[i].Tool.Entries {
			if entry.Kind == files.File {
				c.Readable = append(c.Readable, entry.Path)
			}
		}
		for _, program := range plan.Programs {
			c.Readable = append(c.Readable, program.Path)
		}
	}
	return c
}

// ReportViolations adds to a confined step's output what it tried in vain, and
// how to allow that. A stray write fails the step. A hidden file is named only
// if the step failed, since tools look at much that they do not need.
func ReportViolations(outcome *action.Outcome) {
	failed, named := outcome.ExitCode != 0, 0
	for _, violation := range outcome.Violations {
		if !violation.Write && !failed {
			continue
		}
		if outcome.Output == nil {
			outcome.Output = action.NewOutput(nil)
		}
		switch named++; {
		case named > maxViolations:
			return
		case violation.Write:
			outcome.ExitCode = max(outcome.ExitCode, 1)
			fmt.Fprintf(outcome.Output, "saggar: strict: the step wrote %s; declare it as an output, after a | that follows the outputs\n", violation.Path)
		default:
			fmt.Fprintf(outcome.Output, "saggar: strict: the step looked for %s; declare it as an input, after a | that follows the inputs\n", violation.Path)
		}
	}
}
