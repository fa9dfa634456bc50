package plan

import (
	"cmp"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/toolchain"
)

// listing is what a folder held while it had a stamp.
type listing struct {
	stamp files.Stamp
	// names are all of them, and folders those that may be folders.
	names, folders []string
	err            error
}

func (p *Planner) list(folder string) *listing {
	now, stamp := time.Now(), files.Stat(folder)
	if stamp.Kind != files.Folder {
		return &listing{}
	}
	if known, ok := p.listings.Load(folder); ok && known.(*listing).stamp == stamp {
		return known.(*listing)
	}
	entries, err := os.ReadDir(folder)
	l := &listing{stamp: stamp, err: err}
	for _, entry := range entries {
		if l.names = append(l.names, entry.Name()); entry.IsDir() || entry.Type() == fs.ModeSymlink && !strings.Contains(entry.Name(), ".so") {
			l.folders = append(l.folders, entry.Name())
		}
	}
	if stamp.SettledBy(now) {
		p.listings.Store(folder, l)
	}
	return l
}

func listedFolders(value, dir string) []string {
	folders := filepath.SplitList(value)
	for i, folder := range folders {
		folders[i] = toolchain.Abs(dir, cmp.Or(folder, "."))
	}
	return folders
}

// libraryName is the same for a static and a shared library.
func libraryName(name string) string {
	if stem, ok := strings.CutSuffix(name, ".a"); ok {
		return stem + ".so"
	}
	return name
}

// soughtNames returns, sorted, the names among some paths that a search may have been for.
func soughtNames(search *driver.Search, touched iter.Seq[string]) (names []string) {
	for path := range touched {
		if name := path[strings.LastIndexByte(path, filepath.Separator)+1:]; strings.Contains(name, search.Containing) {
			names = append(names, libraryName(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// search returns, in order, what has one of the sorted names in the folders that a
// variable lists. Where it cannot tell, the value itself stands for them.
func (p *Planner) search(search *driver.Search, value, dir string, names []string) (found []string) {
	// Some loaders expand or split at these.
	if strings.ContainsAny(value, "$;\n=") {
		return []string{value}
	}
	var visit func(folder string, depth int)
	enter := func(folder string, patterns []string, depth int) {
		const deepest = 5
		l := p.list(folder)
		if l.err != nil {
			found = append(found, value)
		}
		for _, name := range l.folders {
			if depth < deepest && slices.ContainsFunc(patterns, func(pattern string) bool { matched, _ := path.Match(pattern, name); return matched }) {
				visit(folder+"/"+name, depth+1)
			}
		}
	}
	visit = func(folder string, depth int) {
		for _, name := range p.list(folder).names {
			if !strings.Contains(name, search.Containing) {
				continue
			}
			// A tool's identity leaves out the C library.
			_, sought := slices.BinarySearch(names, libraryName(name))
			if (sought || strings.Contains(name, ".so.") && toolchain.PartOfLibc(name)) && !slices.Contains(found, folder+"/"+name) {
				found = append(found, folder+"/"+name)
			}
		}
		enter(folder, search.Subfolders, depth)
	}
	for _, folder := range listedFolders(value, dir) {
		if visit(folder, 0); len(search.Siblings) > 0 {
			enter(folder+"/..", search.Siblings, 0)
		}
	}
	return found
}
