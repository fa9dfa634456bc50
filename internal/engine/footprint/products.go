package footprint

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/plan"
)

// findProducts picks, from the paths that a run wrote, the files that stand for
// it in the cache, and notes anything that restoring them would not bring back.
func findProducts(n *plan.Node, f *Footprint, r *Run, written map[string]bool) {
	paths := make([]string, 0, len(written))
	for _, output := range n.Outputs {
		paths = append(paths, output.Path)
	}
	for _, path := range slices.Sorted(maps.Keys(written)) {
		if n.Output(path) == nil && !r.Ignores(path) {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		stamp, planned := files.Lstat(path), n.Output(path) != nil
		switch {
		case stamp.Kind == files.Folder && !planned:
			// Restoring a file makes its folder.
			holdsProduct := slices.ContainsFunc(paths, func(other string) bool { return other != path && files.Within(other, path) })
			if !written[path] && !holdsProduct {
				f.Uncacheable = "it made the empty folder " + path
			}
			if !written[path] && !files.HasUsualMode(path) {
				f.Uncacheable = "it gave the folder " + path + " a mode of its own"
			}
			// A folder that is renamed into place brings files that no call named.
			entries, _ := os.ReadDir(path)
			for _, entry := range entries {
				if _, seen := written[filepath.Join(path, entry.Name())]; !seen {
					f.Uncacheable = "it was not seen to write all that is in " + path
				}
			}
		case written[path]:
			// Other steps may write it too, and restoring it would undo their work.
			f.Uncacheable = "it changed " + path + ", which is not its output"
		case stamp.Kind == files.Absent:
			if planned && !n.Output(path).Optional {
				f.Uncacheable = "it did not write its output " + path
			}
		case stamp == n.Foreign[path]:
			f.Uncacheable = "it did not write its output " + path + ", which was there already"
		case stamp.Kind != files.File:
			f.Uncacheable = "it wrote " + path + ", which is not a plain file"
		case !isStorable(files.ModeOf(path)):
			f.Uncacheable = "it gave " + path + " the mode " + files.ModeOf(path).String()
		case planned || n.Sealed || !n.Observe:
			// What else a wrapper is seen to write, such as a log, is its own affair.
			f.Products = append(f.Products, files.FileState{
				Entry: files.Entry{Probe: files.Probe{Path: path, Query: files.Content}, Kind: files.File}, Stamp: stamp,
			})
		}
	}
}

// isStorable is false for a file that is setuid, setgid or sticky, or closed to all.
func isStorable(mode fs.FileMode) bool { return mode != 0 && mode == mode.Perm() }
