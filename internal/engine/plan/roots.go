package plan

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/toolchain"
)

// Roots returns the build's roots, and those that the step's command mentions.
func (s *Step) Roots() relocate.Mapping {
	p := s.Planner
	build := p.Roots()
	if len(build) == 0 || s.IsScript() {
		return build
	}
	words := []string{s.Dir, toolchain.Abs(p.Dir, s.Invocation.Name())}
	for _, c := range s.Calls {
		// A root is in the key, and a list of library folders is to count by its effect.
		entries := slices.DeleteFunc(toolchain.Select(s.callerEnv(), c.Tool.Variables.Keyed), func(entry string) bool {
			return overlaps(entry, []string{"LD_*", "LIBRARY_PATH"})
		})
		words = slices.Concat(words, []string{c.Found.Path}, c.Args, entries)
	}
	return p.finder.Extend(build, append(words, strings.Fields(s.Invocation.ResponseContent)...))
}

// KeyedArgs returns a command's arguments as a key has them. A relocated compile that
// lists no files does the same for each spelling of its output.
func (n *Node) KeyedArgs(call int) []string {
	args := n.Commands[call].Args
	if len(n.Mapping) == 0 || n.Plans[call].Kind != driver.Compile || len(n.Outputs) != 1 || len(n.Plans[call].Outputs) != 1 {
		return args
	}
	args = slices.Clone(args)
	if at := slices.Index(args, n.Plans[call].Outputs[0].Path); at >= 0 {
		args[at] = n.Outputs[0].Path
	}
	return args
}

// FindVisible asks the drivers which roots the step's program can see.
func (n *Node) FindVisible(ctx context.Context) (visible []driver.Root) {
	for i := range n.Calls {
		var roots []driver.Root
		err := driver.ErrUnsupported
		if relocator, ok := n.Calls[i].Driver().(driver.Relocator); ok {
			roots, err = relocator.VisibleRoots(ctx, n.Request(i))
		}
		switch {
		case err == nil:
		case !errors.Is(err, driver.ErrUnsupported):
			roots = n.Mapping
		case n.Plans[i].Kind == driver.Compile || n.Plans[i].Source != "":
			roots = n.Mapping.Filter(func(root driver.Root) bool { return !root.Temporary })
		}
		visible = append(visible, roots...)
	}
	return visible
}

// Holding returns the mapped roots that are, or hold, one of these. A map of the
// outer one would reach the inner one's paths too.
func (n *Node) Holding(roots []driver.Root) relocate.Mapping {
	return n.Mapping.Filter(func(outer driver.Root) bool {
		return slices.ContainsFunc(roots, func(root driver.Root) bool { return strings.HasPrefix(root.Path, outer.Path) })
	})
}

// Reveal plans the commands again, so that the program sees these roots' real paths.
// The key stays that of the commands with every root renamed, so that a look-up need
// not find the visible ones out.
func (n *Node) Reveal(ctx context.Context, roots []driver.Root) error {
	if len(roots) == 0 {
		return nil
	}
	mapping := n.Mapping
	n.Visible = n.Holding(roots)
	n.Roots = mapping.Filter(func(root driver.Root) bool { return !slices.Contains(n.Visible, root) })
	err := n.analyzeAll(ctx)
	if n.Mapping == nil {
		// A driver that renames none of the others shows them too.
		n.Visible = mapping
	}
	n.Mapping = mapping
	n.Env = n.pin()
	return err
}
