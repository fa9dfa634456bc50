package include

import (
	"math"
	"slices"

	"github.com/saggar-build/saggar/toolchain"
)

// Reach is for a compile that has yet to run. It finds every file that some branch
// includes, embeds or asks after, unless a macro names it. Absent is left empty.
func (s *Scanner) Reach(compile Compile) Findings {
	w := s.newWalk(compile, nil)
	w.limit = math.MaxInt
	w.run()
	// Where a macro's #include would be sought is of no use here, and is costly.
	w.computedFrom = nil
	found := w.finish()
	for _, path := range found.Absent {
		found.Folders = append(found.Folders, toolchain.Folder(path))
	}
	found.Folders = slices.Compact(slices.Sorted(slices.Values(found.Folders)))
	asked := slices.DeleteFunc(found.Absent, func(path string) bool { return !w.lookups.IsFile(path) })
	found.Reads, found.Absent = append(found.Reads, asked...), nil
	return found
}
