package filestate

import (
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/internal/base/files"
)

// Inputs returns what a step read and looked for in vain, as it was then. It is
// empty for a step that is only noted, or was recorded with another command.
func (s *State) Inputs(key Key) []files.Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	recorded, b := s.steps[key.hash()], &s.decoded
	if recorded.command != key.Command || !s.decodeBody(recorded.body, b) {
		return nil
	}
	var entries []files.Entry
	for _, run := range b.runs {
		for id := range s.members(run, len(s.versions)) {
			v := &s.versions[id]
			entry := files.Entry{Probe: files.Probe{Path: v.path, Query: v.query}, Kind: v.kind}
			copy(entry.Digest[:], v.digest)
			entries = append(entries, entry)
		}
	}
	for pair := range slices.Chunk(b.absent, 2) {
		for name := range s.members(pair[1], len(s.names)) {
			path := filepath.Join(s.versions[pair[0]].path, s.names[name])
			entries = append(entries, files.Entry{Probe: files.Probe{Path: path, Query: files.Presence}})
		}
	}
	return entries
}
