package files

import (
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MaxLinks is how many symlinks one path may pass through, as on Linux.
const MaxLinks = 40

// Set collects probes by real path. Each symlink on the way to a path becomes a
// probe of its own, so that retargeting one counts as a change. A Set remembers
// the folders that it has resolved, so it serves one moment of one step.
type Set struct {
	// probes are by folded path.
	probes  map[string]noted
	folders map[string]place
	// left are the real folders that a path went up from.
	left []string
}

// place is where a path leads, and what was there.
type place struct {
	path  string
	stamp Stamp
}

type noted struct {
	place
	query Query
}

// someFolder is the stamp of a folder that was reached without a stat.
var someFolder = Stamp{Kind: Folder}

// NewSet returns an empty Set.
func NewSet() *Set {
	return &Set{probes: map[string]noted{}, folders: map[string]place{}}
}

// NewSetIn is NewSet for a caller who knows that dir is a real folder, which
// spares resolving it again.
func NewSetIn(dir string) *Set {
	s := NewSet()
	s.folders[dir+string(filepath.Separator)] = place{dir, someFolder}
	return s
}

// Add adds a probe for an absolute path, and returns the real path.
func (s *Set) Add(path string, query Query) string {
	seen, ok := s.probes[Fold(path)]
	if !ok || seen.stamp.Kind == Symlink {
		seen.place = s.resolve(filepath.FromSlash(path), 0)
	}
	s.note(seen.place, query)
	return seen.path
}

// Locate returns the real path of a file that is about to be replaced: the
// symlinks to its folder are followed, but not one of its own name.
func (s *Set) Locate(path string) string {
	parent, name := filepath.Split(filepath.FromSlash(path))
	return filepath.Join(s.folder(parent, 0).path, name)
}

// Reach returns the highest folder that ".." has led to from a real folder, or
// that folder itself if no path went up from it.
func (s *Set) Reach(folder string) string {
	for folder != filepath.Dir(folder) && slices.ContainsFunc(s.left, func(left string) bool { return Same(left, folder) }) {
		folder = filepath.Dir(folder)
	}
	return folder
}

// Remove drops the probe for a real path.
func (s *Set) Remove(path string) { delete(s.probes, Fold(path)) }

// RemoveFunc drops the probes for which unwanted returns true.
func (s *Set) RemoveFunc(unwanted func(Probe) bool) {
	maps.DeleteFunc(s.probes, func(_ string, n noted) bool { return unwanted(Probe{n.path, n.query}) })
}

// Paths yields the probes' paths, folded and in no order.
func (s *Set) Paths() iter.Seq[string] { return maps.Keys(s.probes) }

// Probes returns the probes, sorted by path.
func (s *Set) Probes() []Probe {
	probes := make([]Probe, 0, len(s.probes))
	for _, n := range s.probes {
		probes = append(probes, Probe{n.path, n.query})
	}
	slices.SortFunc(probes, func(a, b Probe) int { return strings.Compare(a.Path, b.Path) })
	return probes
}

func (s *Set) note(at place, query Query) {
	key := Fold(at.path)
	if earlier, ok := s.probes[key]; ok {
		at, query = earlier.place, max(earlier.query, query)
	}
	s.probes[key] = noted{at, query}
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
		return place{volume + separator, someFolder}
	}
	parentPath, name := filepath.Split(trimmed)
	parent := s.folder(parentPath, links)
	switch name {
	case ".":
		return parent
	case "..":
		// The way back exists only while the folder does.
		s.note(parent, Presence)
		if parent.stamp.Kind != Folder {
			return parent
		}
		s.left = append(s.left, parent.path)
		return place{filepath.Dir(parent.path), someFolder}
	}
	found := place{path: trimmed}
	if len(parentPath) != len(parent.path)+1 || !strings.HasPrefix(parentPath, parent.path) {
		found.path = strings.TrimSuffix(parent.path, separator) + separator + name
	}
	if parent.stamp.Kind == Folder {
		found.stamp = Lstat(found.path)
	}
	if found.stamp.Kind != Symlink || links == MaxLinks {
		return found
	}
	s.note(found, Presence)
	target, err := os.Readlink(found.path)
	if err != nil {
		return found
	}
	if !filepath.IsAbs(target) {
		target = strings.TrimSuffix(parent.path, separator) + separator + target
	}
	return s.resolve(target, links+1)
}
