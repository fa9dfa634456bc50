package filestate

import (
	"os"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/base/files"
)

// Close writes what is pending, and rewrites the file once it is mostly
// superseded records. An error means only that the next build knows less.
func (s *State) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for _, output := range s.written {
		if !output.stamp.SettledBy(now) {
			s.restamp(output.version, 0)
		}
	}
	if err := s.journal.close(); err != nil || s.journal.file == nil || s.superseded < 100+len(s.steps)/2 {
		return err
	}
	compact := s.compacted()
	if err := compact.journal.close(); err != nil {
		_ = os.Remove(compact.journal.path)
		return err
	}
	return os.Rename(compact.journal.path, s.journal.path)
}

// compacted copies the steps, and only the records that they use, into a new
// state. A step whose first output is gone will run again, and is dropped.
func (s *State) compacted() *State {
	compact := &State{journal: journal{path: s.journal.path + ".new"}}
	compact.load(nil)
	compact.internContext("")
	copies := map[int32]int32{}
	copyVersion := func(id int32) int32 {
		if _, ok := copies[id]; !ok {
			copies[id] = compact.addVersion(s.versions[id])
		}
		return copies[id]
	}
	var old body
	for key, recorded := range s.steps {
		if !s.decodeBody(recorded.body, &old) ||
			len(old.outputs) > 0 && files.Lstat(s.versions[old.outputs[0]].path).Kind == files.Absent {
			continue
		}
		var b body
		var inputs []int32
		for _, run := range old.runs {
			for id := range s.members(run, len(s.versions)) {
				inputs = append(inputs, copyVersion(id))
			}
		}
		b.runs = compact.internRuns(inputs)
		for pair := range slices.Chunk(old.absent, 2) {
			var names []string
			for name := range s.members(pair[1], len(s.names)) {
				names = append(names, s.names[name])
			}
			compact.addAbsent(&b, copyVersion(pair[0]), names)
		}
		for _, id := range old.outputs {
			b.outputs = append(b.outputs, copyVersion(id))
		}
		if recorded.body != "" {
			recorded.body = b.encode()
		}
		recorded.context = compact.internContext(s.contexts[recorded.context])
		compact.putStep(key, recorded)
	}
	return compact
}
