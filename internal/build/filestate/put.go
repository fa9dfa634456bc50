package filestate

import (
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/files"
)

// index finds records by content. Only a build that runs something needs it.
type index struct {
	// latest is the newest version of a folded path, and earlier[id] the one before.
	latest  map[string]int32
	earlier []int32
	names   map[string]int32
	// runs has those of this build, and the earlier ones once it has made many:
	// a few repeated runs cost less than indexing them all.
	runs map[string]int32
	// allRuns is set from then on.
	allRuns bool
}

func (t *tables) indexed() *index {
	if t.index == nil {
		t.index = &index{latest: make(map[string]int32, len(t.versions)), names: positions(t.names), runs: map[string]int32{}}
		for i := range t.versions {
			t.index.addVersion(t.versions[i].path)
		}
	}
	return t.index
}

func positions(texts []string) map[string]int32 {
	ids := make(map[string]int32, len(texts))
	for id, text := range texts {
		ids[text] = int32(id)
	}
	return ids
}

func (ix *index) addVersion(path string) {
	previous, ok := ix.latest[files.Fold(path)]
	if !ok {
		previous = -1
	}
	ix.latest[files.Fold(path)] = int32(len(ix.earlier))
	ix.earlier = append(ix.earlier, previous)
}

func (ix *index) versionsOf(path string) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		id, ok := ix.latest[files.Fold(path)]
		for ok && id >= 0 && yield(id) {
			id = ix.earlier[id]
		}
	}
}

// writtenOutput is an output that was recorded before its stamp had settled.
type writtenOutput struct {
	version int32
	stamp   files.Stamp
}

// Note records a step whose files are not tracked.
func (s *State) Note(key Key, context string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	replaces := s.steps[key.hash()].body != ""
	s.putStep(key.hash(), step{command: key.Command, context: s.internContext(context)})
	// A lost note costs only a second look at the command.
	if replaces || len(s.journal.pending.Data) > 64<<10 {
		s.journal.flush()
	}
}

// Prepare does ahead of time the work that the first Put would.
func (s *State) Prepare() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.indexed()
}

// Flush writes what is pending, so that it outlasts a killed build.
func (s *State) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.journal.flush()
}

// Put records what a step read and wrote. The inputs were looked at after
// since, and are sorted by path.
func (s *State) Put(key Key, context string, inputs, outputs []files.FileState, since time.Time) {
	absent := groupAbsent(inputs)
	s.mu.Lock()
	defer s.mu.Unlock()
	var b body
	var present []int32
	for i := range inputs {
		if inputs[i].Kind != files.Absent {
			present = append(present, s.internFileState(&inputs[i]))
		}
	}
	b.runs = s.internRuns(present)
	for _, folder := range slices.Sorted(maps.Keys(absent)) {
		s.addAbsent(&b, s.internGuard(folder, absent[folder].stamp, since), absent[folder].names)
	}
	for i := range outputs {
		b.outputs = append(b.outputs, s.internOutput(outputs[i]))
	}
	s.putStep(key.hash(), step{command: key.Command, context: s.internContext(context), body: b.encode()})
	s.journal.flush()
}

// Adopt takes the present content of a step's outputs as their recorded state.
// It is for outputs that a later step may have edited in place or moved away,
// and reports whether one was rewritten.
func (s *State) Adopt(key Key) (rewritten bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	recorded := s.steps[key.hash()]
	var b body
	if !s.decodeBody(recorded.body, &b) {
		return false
	}
	edited := false
	for i, id := range b.outputs {
		v := s.versions[id]
		// An edit soon after the output was made may have left the same stamp.
		if stamp := files.Lstat(v.path); !v.matches(stamp) || !stamp.SettledBy(time.Now()) {
			rewritten = rewritten || v.stamp != 0 && !v.matches(stamp)
			b.outputs[i] = s.internOutput(s.reader.Look(files.Probe{Path: v.path, Query: v.query}))
			edited = edited || b.outputs[i] != id
		}
	}
	if edited {
		recorded.body = b.encode()
		s.putStep(key.hash(), recorded)
		s.journal.flush()
	}
	return rewritten || edited
}

// Replace takes a new state of one of a step's inputs as the recorded one.
func (s *State) Replace(key Key, now files.FileState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	recorded := s.steps[key.hash()]
	var b body
	if recorded.body == "" || !s.decodeBody(recorded.body, &b) {
		return
	}
	var inputs []int32
	for _, run := range b.runs {
		inputs = slices.AppendSeq(inputs, s.members(run, len(s.versions)))
	}
	for i, id := range inputs {
		if v := s.versions[id]; v.path == now.Path && v.query == now.Query {
			inputs[i] = s.internFileState(&now)
		}
	}
	b.runs = s.internRuns(inputs)
	recorded.body = b.encode()
	s.putStep(key.hash(), recorded)
}

// absentGroup is the names that were looked for in vain below one folder.
type absentGroup struct {
	stamp files.Stamp
	names []string
}

// groupAbsent groups the absent paths by the nearest thing that exists.
func groupAbsent(inputs []files.FileState) map[string]*absentGroup {
	groups := map[string]*absentGroup{}
	nearest := map[string]string{}
	var climb func(path string) string
	climb = func(path string) string {
		parent := filepath.Dir(path)
		folder, ok := nearest[parent]
		if ok {
			return folder
		}
		// A compiler looks at most of the folders itself.
		var stamp files.Stamp
		if at, ok := slices.BinarySearchFunc(inputs, parent, func(s files.FileState, path string) int { return strings.Compare(s.Path, path) }); ok {
			stamp = inputs[at].Stamp
		} else {
			stamp = files.Lstat(parent)
		}
		if stamp.Kind == files.Absent && parent != path {
			folder = climb(parent)
		} else {
			folder, groups[parent] = parent, &absentGroup{stamp: stamp}
		}
		nearest[parent] = folder
		return folder
	}
	for i := range inputs {
		if path := inputs[i].Path; inputs[i].Kind == files.Absent {
			folder := climb(path)
			groups[folder].names = append(groups[folder].names, strings.TrimLeft(path[len(folder):], string(filepath.Separator)))
		}
	}
	return groups
}

func (s *State) addAbsent(b *body, folder int32, names []string) {
	ids := make([]int32, len(names))
	for i, name := range names {
		ids[i] = s.intern(nameRecord, files.Fold(name), &s.names, s.indexed().names)
	}
	for _, run := range s.internRuns(ids) {
		b.absent = append(b.absent, folder, run)
	}
}

// internGuard leaves a known folder's stamp alone: other steps' look-ups were
// checked against that stamp, and not against this one.
func (s *State) internGuard(folder string, stamp files.Stamp, since time.Time) int32 {
	for id := range s.indexed().versionsOf(folder) {
		if s.versions[id].query == guard {
			return id
		}
	}
	v := version{path: folder, query: guard, kind: files.Folder}
	if stamp.Kind != files.Symlink && stamp.SettledBy(since) {
		v.stamp = fingerprint(stamp)
	}
	return s.addVersion(v)
}

// internOutput trusts the stamp of a file that was written a moment ago, or
// every build would be followed by one that reads all outputs. Close takes the
// trust back from those that are still that fresh when the build ends.
func (s *State) internOutput(seen files.FileState) int32 {
	fresh := !seen.Settled
	seen.Settled = true
	id := s.internFileState(&seen)
	if fresh {
		s.written = append(s.written, writtenOutput{id, seen.Stamp})
	}
	return id
}

func (s *State) internFileState(seen *files.FileState) int32 {
	for id := range s.indexed().versionsOf(seen.Path) {
		if v := &s.versions[id]; v.describes(&seen.Entry) {
			s.statuses[id] = current
			if !v.matches(seen.Stamp) {
				s.restamp(id, trustedStamp(seen))
			}
			return id
		}
	}
	v := version{path: seen.Path, query: seen.Query, kind: seen.Kind, stamp: trustedStamp(seen)}
	if !seen.Digest.IsZero() {
		v.digest = string(seen.Digest[:])
	}
	return s.addVersion(v)
}

func trustedStamp(seen *files.FileState) uint64 {
	if !seen.Settled {
		return 0
	}
	return fingerprint(seen.Stamp)
}

func (s *State) addVersion(v version) int32 {
	s.indexed().addVersion(v.path)
	s.versions, s.statuses = append(s.versions, v), append(s.statuses, current)
	e := s.journal.begin(versionRecord)
	e.Text(v.path)
	e.Uint(uint64(v.query))
	e.Uint(uint64(v.kind))
	e.Text(v.digest)
	e.Fixed(v.stamp)
	return int32(len(s.versions) - 1)
}

func (s *State) restamp(id int32, stamp uint64) {
	if s.versions[id].stamp != stamp {
		s.versions[id].stamp = stamp
		e := s.journal.begin(stampRecord)
		e.Index(id)
		e.Fixed(stamp)
	}
}

// internRuns cuts a set of ids into runs at places that depend only on the ids,
// so that two sets which mostly agree share most of their runs.
func (s *State) internRuns(ids []int32) []int32 {
	const meanLength = 64
	if ix := s.indexed(); !ix.allRuns && len(ix.runs) > len(s.runs)/64 {
		ix.runs, ix.allRuns = positions(s.runs), true
	}
	slices.Sort(ids)
	var runs []int32
	var run codec.Encoder
	var previous int32
	for i, id := range ids {
		run.Index(id - previous)
		previous = id
		if i == len(ids)-1 || mix(uint64(id))%meanLength == 0 {
			var last codec.Encoder
			last.Index(id)
			runs = append(runs, s.intern(runRecord, string(last.Data)+string(run.Data), &s.runs, s.indexed().runs))
			run.Data, previous = run.Data[:0], 0
		}
	}
	s.runCurrent = append(s.runCurrent, make([]bool, len(s.runs)-len(s.runCurrent))...)
	return runs
}

func (s *State) internContext(text string) int32 {
	if s.contextIDs == nil {
		s.contextIDs = positions(s.contexts)
	}
	return s.intern(contextRecord, text, &s.contexts, s.contextIDs)
}

func (s *State) intern(kind byte, text string, table *[]string, ids map[string]int32) int32 {
	id, ok := ids[text]
	if !ok {
		id = int32(len(*table))
		ids[text], *table = id, append(*table, text)
		s.journal.begin(kind).Text(text)
	}
	return id
}

func (s *State) putStep(key uint64, recorded step) {
	delete(s.appeared, key)
	if old, ok := s.steps[key]; ok && old == recorded {
		return
	}
	s.setStep(key, recorded)
	s.outputs = nil
	e := s.journal.begin(stepRecord)
	e.Fixed(key)
	e.Fixed(recorded.command)
	e.Index(recorded.context)
	e.Text(recorded.body)
}
