package record

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// lookBack is how many more builds a search reads after it has an answer, in
// the hope of a better one.
const lookBack = 200

// ErrNotFound is the error of a search that found nothing.
var ErrNotFound = errors.New("nothing on record")

// History is a user's builds, as seen from one folder. It is not safe for
// concurrent use.
type History struct {
	home, dir string
	builds    iter.Seq[Build]
	// resolved remembers real.
	resolved map[string]string
}

// OpenHistory lists the records in home, for a user who is in dir.
func OpenHistory(home, dir string) (*History, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	h := &History{home: home, dir: dir, resolved: map[string]string{}}
	h.builds, err = List(home)
	return h, err
}

// All yields the user's builds, the most recently started first.
func (h *History) All() iter.Seq[Build] { return h.builds }

// Here yields those of All that are this folder's.
func (h *History) Here() iter.Seq[Build] { return h.where(true) }

func (h *History) where(here bool) iter.Seq[Build] {
	return func(yield func(Build) bool) {
		for build := range h.builds {
			if h.IsHere(build) == here && !yield(build) {
				return
			}
		}
	}
}

// IsHere reports whether a build's folder, or one of its sources, is in this
// folder or below it.
func (h *History) IsHere(build Build) bool {
	below := func(dir string) bool {
		relative, err := filepath.Rel(h.real(h.dir), h.real(dir))
		return err == nil && filepath.IsLocal(relative)
	}
	return below(build.Dir) || slices.ContainsFunc(build.SourceDirs, below)
}

// real resolves the symlinks in as much of a folder's path as still exists.
func (h *History) real(dir string) string {
	resolved, known := h.resolved[dir]
	if known {
		return resolved
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if parent := filepath.Dir(dir); err != nil && parent != dir {
		resolved = filepath.Join(h.real(parent), filepath.Base(dir))
	} else if err != nil {
		resolved = dir
	}
	h.resolved[dir] = resolved
	return resolved
}

// Latest opens this folder's latest build, or else the user's.
func (h *History) Latest() (*Record, error) {
	for _, builds := range []iter.Seq[Build]{h.Here(), h.All()} {
		// A build may start others, as CMake's checks do, and end after them.
		var latest Build
		seen := 0
		for build := range builds {
			if seen == 0 || build.end().After(latest.end()) {
				latest = build
			}
			if seen++; seen > lookBack {
				break
			}
		}
		if seen > 0 {
			return Open(h.home, latest.ID)
		}
	}
	return nil, fmt.Errorf("%w: no build has run a step yet", ErrNotFound)
}

func (b Build) end() time.Time { return b.Start.Add(b.Duration) }

// Find returns what a user means by name. For the ID of a build, the step is
// nil. Otherwise name is a step's ID, or the path of one of its outputs or
// sources, and the search goes back through this folder's builds and then the
// others, so it finds a step that has long been up to date.
func (h *History) Find(name string) (*Record, *Step, error) {
	id, _, dotted := strings.Cut(name, ".")
	switch r, err := Open(h.home, id); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, nil, err
	case err == nil && !dotted:
		return r, nil, nil
	case err == nil:
		if step := r.Step(name); step != nil {
			return r, step, nil
		}
	}
	base := filepath.Base(name)
	for _, here := range []bool{true, false} {
		if r, step := h.search(h.where(here), base, func(_ *Record, step *Step) int { return h.rankPath(step, name) }); step != nil {
			return r, step, nil
		}
	}
	return nil, nil, fmt.Errorf("%w has the output, source or id %q", ErrNotFound, name)
}

// search returns the step that ranks highest, above 0, in the records that
// mention a text. Among equals the latest build wins, and within it a failed
// step, and then the last. A step of bestRank ends the search.
func (h *History) search(builds iter.Seq[Build], mention string, rank func(*Record, *Step) int) (*Record, *Step) {
	var (
		best            *Step
		bestRecord      *Record
		highest, beyond int
	)
	for build := range builds {
		if r, err := openMentioning(h.home, build.ID, mention); err == nil {
			for step := range r.Steps(Brief) {
				n := rank(r, step)
				if n > highest || n == highest && r == bestRecord && best.Result != Failed {
					best, bestRecord, highest = step, r, n
				}
			}
		}
		if best != nil {
			if beyond++; highest == bestRank || beyond > lookBack {
				break
			}
		}
	}
	if best == nil {
		return nil, nil
	}
	return bestRecord, bestRecord.Step(best.ID)
}

const bestRank = 9

// rankPath prefers the very file that name leads to, then a path that is spelled
// as name, then one that ends with it. Within each, it prefers the step that
// makes the file, then one that is about it, then one that merely needs it.
func (h *History) rankPath(step *Step, name string) int {
	rank := 0
	base := filepath.Base(name)
	consider := func(path string, lower int) {
		if !strings.HasSuffix(path, base) || filepath.Base(path) != base {
			return
		}
		switch path, clean := filepath.Clean(path), filepath.Clean(name); {
		case h.real(filepath.Dir(absolute(step.Dir, path))) == h.real(filepath.Dir(absolute(h.dir, name))):
			rank = max(rank, bestRank-lower)
		case path == clean:
			rank = max(rank, bestRank-3-lower)
		case strings.HasSuffix(path, string(filepath.Separator)+clean):
			rank = max(rank, bestRank-6-lower)
		}
	}
	for _, output := range step.Outputs {
		consider(output, 0)
	}
	for i, source := range step.Sources {
		consider(source, min(1+i, 2))
	}
	return rank
}

// Previous returns the record before this one of the same step, or nil. It
// prefers one that succeeded, since that is what the cache holds. Failing one
// with the same output, it takes one in another folder that made a file of the
// same name from the same source, as installers' builds do.
func (h *History) Previous(r *Record, step *Step) (*Record, *Step) {
	if len(step.Outputs) == 0 {
		return nil, nil
	}
	output := absolute(step.Dir, step.Outputs[0])
	earlier := func(yield func(Build) bool) {
		for build := range h.builds {
			if build.ID <= r.ID && !yield(build) {
				return
			}
		}
	}
	return h.search(earlier, filepath.Base(output), func(in *Record, other *Step) int {
		if len(other.Outputs) == 0 || filepath.Base(other.Outputs[0]) != filepath.Base(output) ||
			in.ID == r.ID && !other.Start.Before(step.Start) {
			return 0
		}
		switch same := absolute(other.Dir, other.Outputs[0]) == output; {
		case same && other.Result != Failed:
			return bestRank
		case same:
			return 2
		case other.Result != Failed && sameSource(step, in.Step(other.ID)):
			return 1
		}
		return 0
	})
}

// sameSource reports whether two steps' first sources are one file, or alike.
func sameSource(a, b *Step) bool {
	if b == nil || len(a.Sources) == 0 || len(b.Sources) == 0 {
		return false
	}
	source := func(s *Step) (path, content string) {
		path = absolute(s.Dir, s.Sources[0])
		for _, input := range s.Inputs {
			if filepath.Base(input.Path) == filepath.Base(path) && !input.Digest.IsZero() {
				return path, input.Digest.String()
			}
		}
		return path, ""
	}
	pathA, contentA := source(a)
	pathB, contentB := source(b)
	return pathA == pathB || contentA != "" && contentA == contentB
}
