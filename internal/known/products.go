package known

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/internal/files"
)

// findProducts picks, from the paths that a run wrote, the files that stand for
// it in the cache, and notes anything that restoring them would not bring back.
func (w *work) findProducts(f *footprint, r *run, written map[string]bool) {
	paths := make([]string, 0, len(written))
	for _, output := range w.outputs {
		paths = append(paths, output.Path)
	}
	for _, path := range slices.Sorted(maps.Keys(written)) {
		if w.output(path) == nil && !r.ignores(path) {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		stamp, planned := files.Lstat(path), w.output(path) != nil
		switch {
		case stamp.Kind == files.Folder && !planned:
			// Restoring a file makes its folder.
			holdsProduct := slices.ContainsFunc(paths, func(other string) bool { return other != path && files.Within(other, path) })
			if !written[path] && !holdsProduct {
				f.uncacheable = "it made the empty folder " + path
			}
			if !written[path] && !hasUsualMode(path) {
				f.uncacheable = "it gave the folder " + path + " a mode of its own"
			}
			// A folder that is renamed into place brings files that no call named.
			entries, _ := os.ReadDir(path)
			for _, entry := range entries {
				if _, seen := written[filepath.Join(path, entry.Name())]; !seen {
					f.uncacheable = "it was not seen to write all that is in " + path
				}
			}
		case written[path]:
			// Other steps may write it too, and restoring it would undo their work.
			f.uncacheable = "it changed " + path + ", which is not its output"
		case stamp.Kind == files.Absent:
			if planned && !w.output(path).Optional {
				f.uncacheable = "it did not write its output " + path
			}
		case stamp == w.foreign[path]:
			f.uncacheable = "it did not write its output " + path + ", which was there already"
		case stamp.Kind != files.File:
			f.uncacheable = "it wrote " + path + ", which is not a plain file"
		case !isStorable(modeOf(path)):
			f.uncacheable = "it gave " + path + " the mode " + modeOf(path).String()
		case planned || w.sealed || !w.observe:
			// What else a wrapper is seen to write, such as a log, is its own affair.
			f.products = append(f.products, files.Sighting{
				Entry: files.Entry{Probe: files.Probe{Path: path, Query: files.Content}, Kind: files.File}, Stamp: stamp,
			})
		}
	}
}
