package filestate

import (
	"bytes"
	"os"

	"github.com/saggar-build/saggar/internal/base/files"
)

// journal is the state file, as something to append to.
type journal struct {
	path     string
	readOnly bool
	file     *os.File
	// valid is how much of the file was sound when it was read.
	valid int64
	// pending are records that are not written yet.
	pending []byte
	// err is the first failure. Later records would refer to lost ones, so
	// nothing is written after it.
	err error
}

// Open reads the state at path, and looks at every file that it names. If
// readOnly is set, nothing is ever written.
func Open(path string, reader *files.Reader, readOnly bool) *State {
	s := &State{
		reader: reader, journal: journal{path: path, readOnly: readOnly},
		appeared: map[uint64]string{}, created: map[int32][]int32{},
	}
	// A file that cannot be read is an empty state.
	data, _ := os.ReadFile(path)
	s.journal.valid = s.load(data)
	s.statAll()
	return s
}

// load fills the tables, and returns how many bytes of data were sound.
func (t *tables) load(data []byte) int64 {
	// Typical sizes, to spare a large state most of its regrowing.
	*t = tables{steps: make(map[uint64]step, min(len(data)/512, 1<<20)), versions: make([]version, 0, len(data)/192), runs: make([]string, 0, len(data)/48)}
	if !bytes.HasPrefix(data, []byte(header)) {
		return 0
	}
	offset := len(header)
	for {
		records, ok := nextFrame(data[offset:])
		if !ok {
			return int64(offset)
		}
		if !t.apply(decode(records)) {
			return t.load(nil)
		}
		offset += frameHeader + len(records)
	}
}

func (t *tables) apply(d decoder) bool {
	for d.rest != "" {
		switch d.take(1)[0] {
		case versionRecord:
			t.versions = append(t.versions, version{
				path: d.text(), query: files.Query(d.number()), kind: files.Kind(d.number()), digest: d.text(), stamp: d.fixed(),
			})
		case stampRecord:
			if id, stamp := d.id(len(t.versions)), d.fixed(); !d.broken {
				t.versions[id].stamp = stamp
			}
		case nameRecord:
			t.names = append(t.names, d.text())
		case runRecord:
			t.runs = append(t.runs, d.text())
		case contextRecord:
			t.contexts = append(t.contexts, d.text())
		case stepRecord:
			t.setStep(d.fixed(), step{command: d.fixed(), context: d.id(len(t.contexts)), body: d.text()})
		default:
			return false
		}
	}
	return !d.broken
}

func (t *tables) setStep(key uint64, s step) {
	before := len(t.steps)
	t.steps[key] = s
	if len(t.steps) == before {
		t.superseded++
	}
}

func (j *journal) flush() {
	if len(j.pending) > 0 && !j.readOnly && j.err == nil {
		j.err = j.write()
	}
	j.pending = j.pending[:0]
}

func (j *journal) write() (err error) {
	var data []byte
	if j.file == nil {
		if j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE, 0o666); err != nil {
			return err
		}
		if err = j.file.Truncate(j.valid); err != nil {
			return err
		}
		if j.valid == 0 {
			data = []byte(header)
		}
	}
	data = appendFrame(data, j.pending)
	_, err = j.file.WriteAt(data, j.valid)
	j.valid += int64(len(data))
	return err
}

func (j *journal) close() error {
	j.flush()
	if j.file != nil {
		if err := j.file.Close(); j.err == nil {
			j.err = err
		}
	}
	return j.err
}
