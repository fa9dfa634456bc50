package filestate

import (
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/internal/base/files"
)

// recheck is what has been looked at since a step that may have written
// anything. Only the steps that are asked about afterwards pay for it.
type recheck struct {
	versions, runs map[int32]bool
	// unguarded holds, by guard, whether a name may have appeared in its folder.
	unguarded map[int32]bool
	// appeared holds, for a guard and a run of names, one that exists now, or "".
	appeared map[[2]int32]string
}

// InvalidateAll is Invalidate for a step that does not say what it wrote, such as a
// generator that declares only a stamp.
func (s *State) InvalidateAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recheck == nil || len(s.recheck.runs)+len(s.recheck.unguarded) > 0 {
		s.recheck = &recheck{versions: map[int32]bool{}, runs: map[int32]bool{}, unguarded: map[int32]bool{}, appeared: map[[2]int32]string{}}
	}
}

// recheckInputs marks as suspect a step's inputs whose stamps have changed. It
// returns a path that the step did not find and that exists now, or "".
func (s *State) recheckInputs(recorded step) string {
	r, b := s.recheck, &s.decoded
	if !s.decodeBody(recorded.body, b) {
		return ""
	}
	stampChanged := func(id int32) bool { return !s.versions[id].matches(files.Lstat(s.versions[id].path)) }
	for _, run := range b.runs {
		if r.runs[run] {
			continue
		}
		r.runs[run] = true
		for id := range s.members(run, len(s.versions)) {
			if !r.versions[id] && s.statuses[id] == current && stampChanged(id) {
				s.markSuspect(id)
			}
			r.versions[id] = true
		}
	}
	for pair := range slices.Chunk(b.absent, 2) {
		folder, key := pair[0], [2]int32(pair)
		if _, ok := r.unguarded[folder]; !ok {
			r.unguarded[folder] = stampChanged(folder)
		}
		if _, ok := r.appeared[key]; !ok && r.unguarded[folder] {
			r.appeared[key] = s.firstPresent(s.versions[folder].path, pair[1])
		}
		if path := r.appeared[key]; path != "" {
			return path
		}
	}
	return ""
}

func (s *State) firstPresent(folder string, names int32) string {
	for name := range s.members(names, len(s.names)) {
		if exists(folder, s.names[name]) {
			return filepath.Join(folder, s.names[name])
		}
	}
	return ""
}
