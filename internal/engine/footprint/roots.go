package footprint

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/toolchain"
)

// ShownRoots returns the renamed roots whose names the run's program saw after all:
// by its driver's account, or because the step took the name for a path, as
// #include __FILE__ does.
func ShownRoots(n *plan.Node, r *Run, seen *Footprint) relocate.Mapping {
	if len(n.Mapping) == 0 {
		return nil
	}
	var printed []byte
	if r.ExitCode != 0 && !n.Observe && n.Plans[0].Kind == driver.Compile {
		// Without observation only its error shows that.
		printed, _ = r.Output.Bytes()
	}
	return n.Roots.Filter(func(root driver.Root) bool {
		return slices.Contains(r.visible, root) || bytes.Contains(printed, []byte(root.Name+"/")) ||
			slices.ContainsFunc(seen.Inputs, func(input files.FileState) bool { return files.Within(input.Path, root.Name) })
	})
}

// touched returns the run's paths, as it spelled them.
func (r *Run) touched() []string {
	touched := slices.Concat(r.reads, r.absent)
	for _, access := range r.Accesses {
		touched = append(touched, access.Path)
	}
	return touched
}

// reachedRoots takes it that a relative path starts from the step's folder, a search
// folder, or the folder of a file that names it. A shared library names none.
func reachedRoots(n *plan.Node, r *Run, inputs []files.FileState) relocate.Mapping {
	if len(n.Mapping) == 0 {
		return nil
	}
	bases, places := []string{n.Dir}, files.NewSetIn(n.Dir)
	for i := range n.Plans {
		for _, folder := range n.Plans[i].SearchDirs {
			bases = append(bases, places.Locate(toolchain.Abs(n.Dir, folder)+"/"))
		}
	}
	for _, input := range inputs {
		if input.Kind == files.File && input.Query == files.Content && !strings.Contains(filepath.Base(input.Path), ".so") {
			bases = append(bases, filepath.Dir(input.Path))
		}
	}
	return n.Mapping.Reached(slices.Compact(bases), r.touched())
}

// BoundRoots returns the roots that a run's result depends on the place of. It
// serves only builds that have those where this one does.
func (t *Tracker) BoundRoots(n *plan.Node, r *Run, seen *Footprint) relocate.Mapping {
	if len(n.Mapping) == 0 || r.Bound {
		return n.Mapping
	}
	bound := n.Visible.Union(n.Mapping.Entered(r.touched()))
	for _, product := range seen.Products {
		if output := n.Output(product.Path); output == nil || !output.Listing {
			bound = bound.Union(n.Mapping.HeldBy(product.Path))
		}
	}
	roots := fmt.Sprint(n.Mapping)
	for _, input := range seen.Inputs {
		switch {
		case input.Kind == files.Symlink:
			bound = bound.Union(n.Mapping.Linked(input.Path))
		case input.Kind == files.File && input.Query == files.Content:
			// Compiles share most headers, so each is searched once.
			named, ok := t.namedRoots.Load(namedKey{roots, input.Entry})
			if !ok {
				named, _ = t.namedRoots.LoadOrStore(namedKey{roots, input.Entry}, n.Mapping.NamedBy(input.Path))
			}
			bound = bound.Union(named.(relocate.Mapping))
		}
	}
	return bound
}

type namedKey struct {
	roots string
	file  files.Entry
}
