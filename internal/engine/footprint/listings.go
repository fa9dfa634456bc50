package footprint

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/plan"
)

// ListAsAtStart makes the listings among some inputs what a run would find. Its outputs
// are removed first, so it is the same whether or not they are there.
func ListAsAtStart(n *plan.Node, inputs []files.FileState) { relist(n, inputs, nil) }

// relist takes out of each listing what a run removes or has created, and returns the
// other paths in the folders that had some.
func relist(n *plan.Node, inputs []files.FileState, created []string) (others []string) {
	for i := range inputs {
		input := &inputs[i]
		if input.Query != files.Names || input.Kind != files.Folder {
			continue
		}
		own := slices.DeleteFunc(slices.Concat(n.Cleared(), created), func(path string) bool { return !files.Same(filepath.Dir(path), input.Path) })
		if len(own) == 0 {
			continue
		}
		if names, err := files.List(input.Path); err == nil {
			names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(own, filepath.Join(input.Path, name)) })
			input.Digest = files.NamesDigest(names)
			for _, name := range names {
				others = append(others, filepath.Join(input.Path, name))
			}
		}
	}
	return others
}

// listAsFound is ListAsAtStart after a run. The run's own writes hide other changes from
// a folder's stamp, so the files in it are asked whether they may have come meanwhile.
func listAsFound(n *plan.Node, f *Footprint, r *Run, created []string, written map[string]bool) {
	if r.ExitCode != 0 {
		return
	}
	for _, path := range relist(n, f.Inputs, created) {
		_, own := written[path]
		if stamp := files.Lstat(path); !own && stamp.Kind != files.Folder && stamp.ChangedDuring(r.Started, time.Now()) {
			f.Uncacheable = path + " was written while the step listed its folder"
		}
	}
}
