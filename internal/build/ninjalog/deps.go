package ninjalog

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// .ninja_deps is a header, then records of little-endian 32-bit words. A record
// starts with its size in bytes, whose top bit tells the kind:
//
//	path:  the path, padded with zeros; the complement of its id, counted from 0
//	deps:  the output's id; its modification time, low word first; the inputs' ids
//
// The last deps record for an output counts.
const (
	depsName   = ".ninja_deps"
	depsHeader = "# ninjadeps\n\x04\x00\x00\x00"
	depsKind   = 1 << 31
	// maxRecordSize is the most that ninja reads.
	maxRecordSize = 1<<19 - 1
	// inputsAt is where the inputs start in a deps record, after its size.
	inputsAt = 3
	// A shorter log is not worth compacting.
	depsWorthCompacting = 1000
)

// Deps are the inputs that a command discovered.
type Deps struct {
	// ModTime is the output's, just after the command. If the output is newer,
	// something else made it, and Inputs cannot be trusted.
	ModTime int64
	// Inputs must not be changed.
	Inputs []graph.FileID
}

type depsLog struct {
	file logFile
	// found is set when the file was there, in a version that we read; unusable
	// when it was there, but in another; damaged when only its start is sound.
	found, unusable, damaged bool
	warning                  string
	// words is the file. Once the paths are interned, the inputs of the records
	// that count are turned into graph ids in place, so nothing is copied.
	words []graph.FileID
	// paths, files and latest are indexed by the ids that the file had when it
	// was read. latest is where an output's record starts in words, or 0.
	paths   []string
	files   []graph.FileID
	latest  []int
	records int
	outputs int
	// byFile is latest, by graph id.
	byFile []int
	// encoder knows the ids that the file has now.
	encoder depsEncoder
}

// Deps returns what the command that last made output discovered.
func (j *Journal) Deps(output graph.FileID) (Deps, bool) { return j.deps.of(output) }

// DepsOutputs returns the files that have Deps, in the order of the log.
func (j *Journal) DepsOutputs() []graph.FileID { return j.deps.outputFiles() }

// FirstDependent returns the first output among whose Deps a file is.
func (j *Journal) FirstDependent(file graph.FileID) (graph.FileID, bool) {
	for _, output := range j.DepsOutputs() {
		if deps, _ := j.Deps(output); slices.Contains(deps.Inputs, file) {
			return output, true
		}
	}
	return graph.NoFile, false
}

// RecordDeps logs what the command that made output discovered.
func (j *Journal) RecordDeps(output graph.FileID, deps Deps) error {
	l := j.deps
	if l.file.abandoned {
		return nil
	}
	if l.damaged || l.file.changed() {
		if err := l.catchUp(j.graph); err != nil {
			return j.giveUp(&l.file, err)
		}
	}
	l.encoder.data = l.encoder.data[:0]
	l.encoder.add(j.graph, output, deps)
	if err := l.file.append(depsHeader, l.encoder.data); err != nil {
		return j.giveUp(&l.file, err)
	}
	return nil
}

// catchUp learns the ids that the file has now, and makes it fit to append to.
func (l *depsLog) catchUp(g *graph.Graph) error {
	l.file.close()
	now := loadDeps(l.file.path)
	now.lookUp(g)
	now.intern(g)
	var err error
	if now.unusable {
		err = now.file.remove()
	} else if now.damaged {
		err = now.compact(g)
	}
	l.file, l.encoder, l.damaged = now.file, now.encoder, false
	return err
}

func loadDeps(path string) *depsLog {
	l := &depsLog{file: logFile{path: path}}
	data, err := l.file.read()
	switch {
	case err == nil:
		l.parse(data)
	case !errors.Is(err, fs.ErrNotExist):
		l.warning, l.unusable = err.Error()+"; starting over", true
	}
	return l
}

// parse takes over data, which must be aligned for words.
func (l *depsLog) parse(data []byte) {
	if !strings.HasPrefix(text(data), depsHeader) {
		l.warning, l.unusable = "bad deps log signature or version; starting over", true
		return
	}
	l.found = true
	l.words = unsafe.Slice((*graph.FileID)(unsafe.Pointer(&data[0])), len(data)/4)
	at, previous := len(depsHeader)/4, 0
	for at < len(l.words) {
		head := uint32(l.words[at])
		size := int(head &^ depsKind)
		start, end := at+1, at+1+size/4
		sound := size%4 == 0 && size <= maxRecordSize
		if sound && end > len(l.words) {
			break
		}
		if head&depsKind != 0 {
			sound = sound && l.parseDeps(start, end)
		} else {
			sound = sound && l.parsePath(data[4*start:4*end])
		}
		if !sound {
			// Unlike a cut, this may have begun among the previous record's ids,
			// where zeros are valid.
			l.outdate(previous)
			break
		}
		at, previous = end, at
	}
	if 4*at != len(data) {
		l.warning, l.damaged = "premature end of file; recovering", true
	}
}

// outdate makes the record at a position older than any output, if it has a time.
func (l *depsLog) outdate(at int) {
	if at != 0 && uint32(l.words[at])&depsKind != 0 {
		l.words[at+2], l.words[at+3] = 0, math.MinInt32
	}
}

func (l *depsLog) parseDeps(start, end int) bool {
	if end-start < inputsAt {
		return false
	}
	output := uint32(l.words[start])
	highest := output
	for _, input := range l.words[start+inputsAt : end] {
		highest = max(highest, uint32(input))
	}
	if highest >= uint32(len(l.paths)) {
		return false
	}
	if l.latest[output] == 0 {
		l.outputs++
	}
	l.latest[output] = start
	l.records++
	return true
}

func (l *depsLog) parsePath(record []byte) bool {
	end := len(record) - 4
	// The id is out of step when two processes have appended at once.
	if end <= 0 || ^binary.LittleEndian.Uint32(record[end:]) != uint32(len(l.paths)) {
		return false
	}
	path := strings.TrimRight(text(record[:end]), "\x00")
	if path == "" || strings.IndexByte(path, 0) >= 0 {
		return false
	}
	l.paths = append(l.paths, path)
	l.latest = append(l.latest, 0)
	return true
}

// lookUp is the part of interning that only reads the graph.
func (l *depsLog) lookUp(g *graph.Graph) {
	l.files = make([]graph.FileID, len(l.paths))
	for id, path := range l.paths {
		file, ok := g.Lookup(path)
		if !ok {
			file = graph.NoFile
		}
		l.files[id] = file
	}
}

func (l *depsLog) intern(g *graph.Graph) {
	for id, file := range l.files {
		if file == graph.NoFile {
			l.files[id] = g.Intern(l.paths[id])
		}
	}
	l.byFile = make([]int, g.NumFiles())
	l.encoder = depsEncoder{ids: make([]uint32, g.NumFiles()), paths: uint32(len(l.paths))}
	for id, file := range l.files {
		l.encoder.ids[file] = uint32(id + 1)
		if start := l.latest[id]; start != 0 {
			l.byFile[file] = max(l.byFile[file], start)
			inputs := l.inputs(start)
			for i, input := range inputs {
				inputs[i] = l.files[input]
			}
		}
	}
}

func (l *depsLog) inputs(start int) []graph.FileID {
	end := start + int(uint32(l.words[start-1])&^depsKind)/4
	return l.words[start+inputsAt : end : end]
}

func (l *depsLog) of(output graph.FileID) (Deps, bool) {
	if int(output) >= len(l.byFile) || l.byFile[output] == 0 {
		return Deps{}, false
	}
	start := l.byFile[output]
	modTime := int64(l.words[start+2])<<32 | int64(uint32(l.words[start+1]))
	return Deps{ModTime: modTime, Inputs: l.inputs(start)}, true
}

func (l *depsLog) outputFiles() []graph.FileID {
	outputs := make([]graph.FileID, 0, l.outputs)
	for id, start := range l.latest {
		if start != 0 {
			outputs = append(outputs, l.files[id])
		}
	}
	return outputs
}

func (l *depsLog) bloated() bool {
	return l.records > max(depsWorthCompacting, compactionRatio*l.outputs)
}

// compact keeps the records of the steps that still use the log.
func (l *depsLog) compact(g *graph.Graph) error {
	encoder := depsEncoder{data: []byte(depsHeader)}
	for _, output := range l.outputFiles() {
		if step := g.Producer(output); step != graph.NoStep && g.Traits(step).Deps != graph.NoDeps {
			deps, _ := l.of(output)
			encoder.add(g, output, deps)
		}
	}
	if err := l.file.replace(encoder.data); err != nil {
		return err
	}
	encoder.data = nil
	l.encoder, l.damaged = encoder, false
	return nil
}
