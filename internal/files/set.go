package files

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// maxLinks is how many symlinks one path may pass through, as on Linux.
const maxLinks = 40

// Set collects probes by real path. Each symlink on the way to a path becomes a
// probe of its own, so that retargeting one counts as a change. A Set remembers
// the folders that it has resolved, so it serves one moment of one step.
type Set struct {
	// queries are by folded path. spellings has the first path that was folded
	// to each, where that is not the same.
	queries   map[string]Query
	spellings map[string]string
	folders   map[string]place
}

// place is where a path leads.
type place struct {
	path string
	kind Kind
}

// NewSet returns an empty Set.
func NewSet() *Set {
	return &Set{queries: map[string]Query{}, spellings: map[string]string{}, folders: map[string]place{}}
}

// NewSetIn is NewSet for a caller who knows that dir is a real folder, which
// spares resolving it again.
func NewSetIn(dir string) *Set {
	s := NewSet()
	s.folders[dir+string(filepath.Separator)] = place{dir, Folder}
	return s
}

// Add adds a probe for an absolute path, and returns the real path.
func (s *Set) Add(path string, query Query) string {
	target := s.resolve(filepath.FromSlash(path), 0).path
	s.note(target, query)
	return target
}

// Locate returns the real path of a file that is about to be replaced: the
// symlinks to its folder are followed, but not one of its own name.
func (s *Set) Locate(path string) string {
	parent, name := filepath.Split(filepath.FromSlash(path))
	return filepath.Join(s.folder(parent, 0).path, name)
}

// Remove drops the probe for a real path.
func (s *Set) Remove(path string) { delete(s.queries, Fold(path)) }

// Probes returns the probes, sorted by path.
func (s *Set) Probes() []Probe {
	probes := make([]Probe, 0, len(s.queries))
	for path, query := range s.queries {
		probes = append(probes, Probe{cmp.Or(s.spellings[path], path), query})
	}
	slices.SortFunc(probes, func(a, b Probe) int { return strings.Compare(a.Path, b.Path) })
	return probes
}

func (s *Set) note(path string, query Query) {
	key := Fold(path)
	if key != path && s.spellings[key] == "" {
		s.spellings[key] = path
	}
	s.queries[key] = max(s.queries[key], query)
}

func (s *Set) folder(path string, links int) place {
	found, ok := s.folders[path]
	if !ok {
		found = s.resolve(path, links)
		s.folders[path] = found
	}
	return found
}

func (s *Set) resolve(path string, links int) place {
	const separator = string(filepath.Separator)
	trimmed := strings.TrimRight(path, separator)
	if volume := filepath.VolumeName(path); len(trimmed) <= len(volume) {
		return place{volume + separator, Folder}
	}
	parentPath, name := filepath.Split(trimmed)
	parent := s.folder(parentPath, links)
	switch {
	case name == ".":
		return parent
	case name == "..":
		// The way back exists only while the folder does.
		s.note(parent.path, Presence)
		if parent.kind != Folder {
			return place{parent.path, Absent}
		}
		return place{filepath.Dir(parent.path), Folder}
	}
	found := place{path: trimmed}
	if len(parentPath) != len(parent.path)+1 || !strings.HasPrefix(parentPath, parent.path) {
		found.path = strings.TrimSuffix(parent.path, separator) + separator + name
	}
	if parent.kind == Folder {
		found.kind = Lstat(found.path).Kind
	}
	if found.kind != Symlink || links == maxLinks {
		return found
	}
	s.note(found.path, Presence)
	target, err := os.Readlink(found.path)
	if err != nil {
		return found
	}
	if !filepath.IsAbs(target) {
		target = parent.path + separator + target
	}
	return s.resolve(target, links+1)
}

// Fold returns what all spellings of a clean path have in common: on Windows,
// case makes no difference.
func Fold(path string) string {
	if runtime.GOOS == "windows" {
		return strings.ToLower(path)
	}
	return path
}

// Same reports whether two clean paths are spellings of one.
func Same(a, b string) bool { return Fold(a) == Fold(b) }

// Within reports whether path is folder, or lies below it. Both are clean.
func Within(path, folder string) bool {
	rest, ok := strings.CutPrefix(Fold(path), Fold(folder))
	return ok && folder != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(folder[len(folder)-1]))
}
