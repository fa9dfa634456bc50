// Package filestate remembers, in the build folder, what each known step read,
// looked for in vain and wrote, and tells when any of that has changed.
//
// Nothing here is trusted over the file system: a lost or stale state file
// makes steps run, or come from the cache, but never leaves one stale.
//
// It is laid out so that finding nothing to do costs one stat for each distinct
// file. Steps share the versions of files, and runs of them. Failed look-ups,
// which are nine paths in ten, are grouped under the nearest folder that
// exists, and looked at only when that folder's stamp has changed.
package filestate

import (
	"hash/fnv"
	"iter"
	"slices"
	"sync"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/files"
)

// FileName is the state file's name, beside ninja's logs.
const FileName = ".saggar_state"

// State is one folder's state. It is safe for concurrent use.
type State struct {
	mu     sync.Mutex
	reader *files.Reader
	tables
	journal journal

	// statuses are by version, and apart from them so that they stay in the
	// processor's cache. modified are the times that Open found, or 0.
	statuses []status
	modified []int64
	// suspect are the versions of files whose stamps have changed, in ascending order.
	suspect []int32
	// runCurrent[run] is set once every version in the run was found current.
	runCurrent []bool
	// appeared maps a step's key to a path that it once looked for in vain.
	appeared map[uint64]string
	// created maps a guard to the sought names that this build made below it.
	created map[int32][]int32
	// recheck is nil until a step has run that may have written anything.
	recheck *recheck
	// decoded is reused, so that checking a step allocates nothing.
	decoded body
	// written are the versions of outputs that this build recorded.
	written []writtenOutput
	// outputs holds the versions that any step wrote, or is nil until needed.
	outputs map[int32]bool
}

// tables are the records of a state file.
type tables struct {
	versions []version
	names    []string
	runs     []string
	contexts []string
	steps    map[uint64]step
	// superseded counts the step records that later ones replaced.
	superseded int
	index      *index
	contextIDs map[string]int32
}

// version is one state that a path was seen in.
type version struct {
	path string
	// digest is empty for the zero digest.
	digest string
	// stamp is the fingerprint of a stamp that proves this state, or 0. For a
	// folder under the query guard it proves that no name has appeared.
	stamp uint64
	query files.Query
	kind  files.Kind
}

// guard is the query of a folder in which look-ups failed. While its stamp is
// unchanged, they would fail again.
const guard files.Query = 0xff

type status uint8

const (
	// current versions match the file system.
	current status = iota
	// stampChanged versions have another stamp now, and have not been read since.
	stampChanged
	// changed versions were read, and differ.
	changed
)

type step struct {
	command uint64
	context int32
	// body is empty for a step that is only noted. Otherwise it is three lists:
	// output versions, runs of input versions, and pairs of a guard version and
	// a run of names.
	body string
}

// body is a step's body, decoded.
type body struct {
	outputs, runs, absent []int32
}

// decodeBody reuses into's memory. It returns false if an id is out of range.
func (t *tables) decodeBody(text string, into *body) bool { return t.decodeLists(text, into, true) }

func (t *tables) decodeLists(text string, into *body, withAbsent bool) bool {
	d := codec.NewStringDecoder(text)
	list := func(ids []int32, even, odd int) []int32 {
		ids = ids[:0]
		if text == "" {
			return ids
		}
		for i := range d.Index(len(text)) {
			ids = append(ids, d.Index([2]int{even, odd}[i%2]))
		}
		return ids
	}
	into.outputs = list(into.outputs, len(t.versions), len(t.versions))
	into.runs = list(into.runs, len(t.runs), len(t.runs))
	if into.absent = into.absent[:0]; withAbsent {
		into.absent = list(into.absent, len(t.versions), len(t.runs))
	}
	return d.OK() && len(into.absent)%2 == 0
}

func (b *body) encode() string {
	var e codec.Encoder
	for _, ids := range [...][]int32{b.outputs, b.runs, b.absent} {
		e.Count(len(ids))
		for _, id := range ids {
			e.Index(id)
		}
	}
	return string(e.Data)
}

// members yields the ids in a run that are below limit.
func (t *tables) members(run int32, limit int) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		var id int32
		d := codec.NewStringDecoder(t.runs[run])
		for d.Uint(); d.More(); {
			if id += int32(d.Uint()); id < 0 || int(id) >= limit || !yield(id) {
				return
			}
		}
	}
}

// holdsAny reports whether a run has one of the ascending ids.
func (t *tables) holdsAny(run int32, ids []int32) bool {
	d := codec.NewStringDecoder(t.runs[run])
	last := int32(d.Uint())
	for member := int32(0); d.More() && len(ids) > 0 && ids[0] <= last; {
		if member += int32(d.Uint()); member >= ids[0] {
			at, found := slices.BinarySearch(ids, member)
			if found {
				return true
			}
			ids = ids[at:]
		}
	}
	return false
}

// Key names a step between builds.
type Key struct {
	// Output is the step's first output.
	Output string
	// Command is the hash of its command.
	Command uint64
}

func (k Key) hash() uint64 {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(k.Output))
	return sum.Sum64()
}

// Context returns the text that a step was last recorded with, if that was with
// the same command.
func (s *State) Context(key Key) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	recorded, ok := s.steps[key.hash()]
	if !ok || recorded.command != key.Command {
		return "", false
	}
	return s.contexts[recorded.context], true
}

// TracksFiles reports whether any step has files on record.
func (s *State) TracksFiles() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.versions) > 0
}

// Outputs returns the real paths that a step wrote when it was last recorded,
// whatever its command was then.
func (s *State) Outputs(key Key) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var paths []string
	if s.decodeBody(s.steps[key.hash()].body, &s.decoded) {
		for _, id := range s.decoded.outputs {
			paths = append(paths, s.versions[id].path)
		}
	}
	return paths
}
