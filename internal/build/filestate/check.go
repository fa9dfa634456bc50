package filestate

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
)

// statAll stats every version, and marks those that may have changed. Reading
// them waits until a step that the build wants depends on the answer.
func (s *State) statAll() {
	s.statuses = make([]status, len(s.versions))
	s.modified = make([]int64, len(s.versions))
	// The kernel walks a path that starts from the current folder sooner.
	here, _ := syscall.Getwd()
	here += string(filepath.Separator)
	files.InParallel(len(s.versions), func(from, to int) {
		for i := from; i < to; i++ {
			v := &s.versions[i]
			path, _ := strings.CutPrefix(v.path, here)
			stamp := files.Lstat(path)
			if stamp.Kind == files.File {
				s.modified[i] = stamp.Modified
			}
			if !v.matches(stamp) {
				s.statuses[i] = stampChanged
			}
		}
	})
	s.runCurrent = make([]bool, len(s.runs))
	anyGuardChanged := false
	for id, status := range s.statuses {
		if status == stampChanged && s.versions[id].query == guard {
			anyGuardChanged = true
		} else if status == stampChanged {
			s.suspect = append(s.suspect, int32(id))
		}
	}
	if anyGuardChanged {
		s.searchChangedFolders()
	}
	if len(s.suspect) > 0 {
		files.InParallel(len(s.runs), func(from, to int) {
			for run := from; run < to; run++ {
				s.runCurrent[run] = !s.holdsAny(int32(run), s.suspect)
			}
		})
	}
}

// Edited reports whether a tracked file was written after the last build, so
// that a step is likely to run.
func (s *State) Edited() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.suspect) == 0 {
		return false
	}
	lastBuild := files.Lstat(s.journal.path).Modified
	return slices.ContainsFunc(s.suspect, func(id int32) bool { return int(id) < len(s.modified) && s.modified[id] > lastBuild })
}

// ModTimes yields the real paths of the files that Open found, and their
// modification times then.
func (s *State) ModTimes() iter.Seq2[string, time.Time] {
	return func(yield func(string, time.Time) bool) {
		for id, modified := range s.modified {
			if modified != 0 && !yield(s.versions[id].path, time.Unix(0, modified)) {
				return
			}
		}
	}
}

// matches reports whether a stamp proves that the version is current.
func (v *version) matches(stamp files.Stamp) bool {
	if v.digest == "" && v.query != guard {
		return stamp.Kind == v.kind
	}
	return fingerprint(stamp) == v.stamp
}

// searchChangedFolders repeats the failed look-ups in folders that have changed.
// A folder in which they all still fail at their first component gets its new
// stamp, so that the next build need not repeat them.
func (s *State) searchChangedFolders() {
	type search struct {
		stamp files.Stamp
		// present holds, by name, whether the look-up succeeds now.
		present map[int32]bool
		// entered holds, by first component, whether that exists now.
		entered   map[string]bool
		unguarded bool
	}
	started := time.Now()
	searches := map[int32]*search{}
	var b body
	for key, recorded := range s.steps {
		if !s.decodeBody(recorded.body, &b) {
			continue
		}
		for i := 0; i < len(b.absent); i += 2 {
			folder := &s.versions[b.absent[i]]
			if s.statuses[b.absent[i]] == current {
				continue
			}
			found := searches[b.absent[i]]
			if found == nil {
				found = &search{stamp: files.Lstat(folder.path), present: map[int32]bool{}, entered: map[string]bool{}}
				searches[b.absent[i]] = found
			}
			for name := range s.members(b.absent[i+1], len(s.names)) {
				present, ok := found.present[name]
				if !ok {
					first, _, _ := strings.Cut(s.names[name], string(filepath.Separator))
					entered, ok := found.entered[first]
					if !ok {
						entered = exists(folder.path, first)
						found.entered[first] = entered
					}
					found.unguarded = found.unguarded || entered
					present = entered && exists(folder.path, s.names[name])
					found.present[name] = present
				}
				if present {
					s.appeared[key] = filepath.Join(folder.path, s.names[name])
				}
			}
		}
	}
	for id, found := range searches {
		if !found.unguarded && found.stamp.Kind != files.Symlink && found.stamp.SettledBy(started) {
			s.restamp(id, fingerprint(found.stamp))
		}
	}
}

func exists(folder, name string) bool {
	return files.Lstat(filepath.Join(folder, name)).Kind != files.Absent
}

// Change is a difference between a step's record and the file system.
type Change struct {
	Path     string
	Was, Now files.Kind
	// Output is set if the step wrote the path.
	Output bool
}

// Changed returns a file that is not as the step's record has it, if any.
func (s *State) Changed(key Key) (Change, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	hash := key.hash()
	path := s.appeared[hash]
	if path == "" && s.recheck != nil {
		path = s.recheckInputs(s.steps[hash])
	}
	if path != "" {
		return Change{Path: path, Was: files.Absent, Now: files.File}, true
	}
	if len(s.suspect) == 0 && len(s.created) == 0 {
		return Change{}, false
	}
	b := &s.decoded
	if !s.decodeLists(s.steps[hash].body, b, len(s.created) > 0) {
		return Change{Path: s.journal.path, Was: files.File, Now: files.File}, true
	}
	for i, id := range b.outputs {
		if !s.isCurrent(id) && (i == 0 || !s.isShared(id)) {
			return s.changeOf(id, true), true
		}
	}
	for _, run := range b.runs {
		if s.runCurrent[run] || !s.holdsAny(run, s.suspect) {
			continue
		}
		for id := range s.members(run, len(s.versions)) {
			if s.statuses[id] != current && !s.isCurrent(id) {
				return s.changeOf(id, false), true
			}
		}
		s.runCurrent[run] = true
	}
	return s.newlyWritten(b)
}

// isShared reports whether an output that has changed is now as another step
// left it. Two links that name one map file would otherwise take turns for ever.
func (s *State) isShared(output int32) bool {
	for id := range s.indexed().versionsOf(s.versions[output].path) {
		if v := &s.versions[id]; v.query == files.Content && v.kind == files.File && s.isCurrent(id) && s.isOutput(id) {
			return true
		}
	}
	return false
}

func (s *State) isOutput(id int32) bool {
	if s.outputs == nil {
		s.outputs = map[int32]bool{}
		var b body
		for _, recorded := range s.steps {
			if s.decodeLists(recorded.body, &b, false) {
				for _, output := range b.outputs {
					s.outputs[output] = true
				}
			}
		}
	}
	return s.outputs[id]
}

func (s *State) changeOf(id int32, output bool) Change {
	v := &s.versions[id]
	return Change{Path: v.path, Was: v.kind, Now: files.Lstat(v.path).Kind, Output: output}
}

// isCurrent reads a version's file if its stamp has changed.
func (s *State) isCurrent(id int32) bool {
	v := &s.versions[id]
	if s.statuses[id] == stampChanged {
		s.statuses[id] = changed
		if seen := s.reader.Look(files.Probe{Path: v.path, Query: v.query}); v.describes(&seen.Entry) {
			s.statuses[id] = current
			s.restamp(id, trustedStamp(&seen))
		}
	}
	return s.statuses[id] == current
}

func (v *version) describes(entry *files.Entry) bool {
	if v.digest == "" {
		return v.query == entry.Query && v.kind == entry.Kind && entry.Digest == digest.Digest{}
	}
	return v.query == entry.Query && v.kind == entry.Kind && v.digest == string(entry.Digest[:])
}

// Invalidate tells the state that a step of this build has written the real path,
// so that steps which read it, or looked for it, are found out of date now
// rather than by the next build.
func (s *State) Invalidate(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ix := s.indexed()
	stamp := files.Lstat(path)
	for id := range ix.versionsOf(path) {
		if v := &s.versions[id]; v.query != guard && !v.matches(stamp) {
			s.markSuspect(id)
		}
	}
	if stamp.Kind == files.Absent {
		return
	}
	for folder := filepath.Dir(path); ; folder = filepath.Dir(folder) {
		name, sought := ix.names[files.Fold(strings.TrimLeft(path[len(folder):], string(filepath.Separator)))]
		for id := range ix.versionsOf(folder) {
			switch v := &s.versions[id]; {
			case v.query == guard && sought:
				s.created[id] = append(s.created[id], name)
			case v.query == files.Names, v.query != guard && v.kind == files.Absent:
				s.markSuspect(id)
			}
		}
		if folder == filepath.Dir(folder) {
			return
		}
	}
}

func (s *State) markSuspect(id int32) {
	s.statuses[id] = stampChanged
	if at, found := slices.BinarySearch(s.suspect, id); !found {
		s.suspect = slices.Insert(s.suspect, at, id)
	}
	clear(s.runCurrent)
}

// newlyWritten finds a failed look-up for a file that this build has made.
func (s *State) newlyWritten(b *body) (Change, bool) {
	for i := 0; i < len(b.absent) && len(s.created) > 0; i += 2 {
		for _, made := range s.created[b.absent[i]] {
			for name := range s.members(b.absent[i+1], len(s.names)) {
				if name == made {
					return Change{Path: filepath.Join(s.versions[b.absent[i]].path, s.names[name]), Now: files.File}, true
				}
			}
		}
	}
	return Change{}, false
}
