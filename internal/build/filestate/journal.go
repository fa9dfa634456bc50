package filestate

import (
	"bytes"
	"os"

	"github.com/saggar-build/saggar/internal/base/codec"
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
	pending codec.Encoder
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
	for unread := data[len(header):]; ; {
		records, rest, ok := codec.CutFrameWith(checksum, unread)
		if !ok || len(records) == 0 {
			return int64(len(data) - len(unread))
		}
		if !t.apply(records) {
			return t.load(nil)
		}
		unread = rest
	}
}

// apply adds records to the tables, whose strings then share their memory.
func (t *tables) apply(records []byte) bool {
	d := codec.NewDecoder(records)
	for d.More() {
		switch d.Uint() {
		case versionRecord:
			t.versions = append(t.versions, version{
				path: d.SharedText(), query: files.Query(d.Uint()), kind: files.Kind(d.Uint()), digest: d.SharedText(), stamp: d.Fixed(),
			})
		case stampRecord:
			if id, stamp := d.Index(len(t.versions)), d.Fixed(); d.OK() {
				t.versions[id].stamp = stamp
			}
		case nameRecord:
			t.names = append(t.names, d.SharedText())
		case runRecord:
			t.runs = append(t.runs, d.SharedText())
		case contextRecord:
			t.contexts = append(t.contexts, d.SharedText())
		case stepRecord:
			t.setStep(d.Fixed(), step{command: d.Fixed(), context: d.Index(len(t.contexts)), body: d.SharedText()})
		default:
			return false
		}
	}
	return d.OK()
}

func (t *tables) setStep(key uint64, s step) {
	before := len(t.steps)
	t.steps[key] = s
	if len(t.steps) == before {
		t.superseded++
	}
}

// begin starts a pending record, and returns the encoder for its fields.
func (j *journal) begin(kind byte) *codec.Encoder {
	j.pending.Uint(uint64(kind))
	return &j.pending
}

func (j *journal) flush() {
	if len(j.pending.Data) > 0 && !j.readOnly && j.err == nil {
		j.err = j.write()
	}
	j.pending.Data = j.pending.Data[:0]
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
	data = appendFrame(data, j.pending.Data)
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
