package record

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/saggar-build/saggar/internal/base/codec"
)

// A record is a folder named by its build's ID. Each process that contributes
// appends to a file of its own, a part: 0.part, 1.part and so on. A part is
// magic and then frames. Each holds its kind, and then a message of fields.go:
//
//	begin         the command line, folder, host, version and start
//	step          the strings and file entries that are new, then the step, which
//	              names every string and entry by its number in the part
//	interruption  a step that was stopped: its outputs, command, folder and age
//	diagnosis     the first error and the cause of a failure, in a step or outside one
//	warnings      lines that Saggar printed about the build
//	cache uses    the keys of the results that were stored or restored since the last
//	probes        the steps of other parts that proved to have failed as designed
//	end           the outcome and the summary, then this frame's own size, so that a
//	              listing finds it without reading the steps
//
// A reader stops at the first frame that fails its checksum. It skips the frames
// and fields that it does not know, so both can be added within one version.
const magic = "saggar record 2\n"

const (
	beginFrame = iota + 1
	stepFrame
	endFrame
	interruptionFrame
	diagnosisFrame
	warningsFrame
	cacheUsesFrame
	probesFrame
)

// endSizeTag is that of the last field of an end frame.
const endSizeTag = 2047

const partSuffix = ".part"

// recordsDir names the version of the folders' layout. Each part has its own.
func recordsDir(home string) string { return filepath.Join(home, "records", "v1") }

func partPath(home, id string, part int) string {
	return filepath.Join(recordsDir(home), id, strconv.Itoa(part)+partSuffix)
}

func appendMessage(e *codec.Encoder, kind uint64, fields func(coder)) {
	e.Uint(kind)
	w := messageWriter{data: e.Data}
	fields(&w)
	e.Data = w.data
}

func appendFrame(e *codec.Encoder, kind uint64, fields func(coder)) {
	e.Frame(func() { appendMessage(e, kind, fields) })
}

func encodeBegin(e *codec.Encoder, b *Build) {
	e.Data = append(e.Data, magic...)
	appendFrame(e, beginFrame, b.beginFields)
}

func encodeEnd(e *codec.Encoder, b *Build) {
	start := len(e.Data)
	e.Frame(func() {
		appendMessage(e, endFrame, b.endFields)
		e.Data = protowire.AppendTag(e.Data, endSizeTag, protowire.Fixed32Type)
		e.Data = protowire.AppendFixed32(e.Data, uint32(len(e.Data)-start+4))
	})
}

// format reads the frames of one version. Each method reports whether what it
// read was well formed.
type format interface {
	begin(payload []byte, b *Build) bool
	end(payload []byte, b *Build) bool
	interruption(payload []byte, i *Interruption) bool
	splitStep(payload []byte, p *stepPayload) bool
	step(body []byte, tables *tableReader, s *Step) bool
}

// cutBegin reads the start of a part into b. It returns the part's format and
// what follows, or nil if the start is unreadable.
func cutBegin(data []byte, b *Build) (format, []byte) {
	for line, f := range map[string]format{magic: version2{}, magic1: version1{}} {
		if data, ok := bytes.CutPrefix(data, []byte(line)); ok {
			if kind, payload, rest, _ := cutFrame(data); kind == beginFrame && f.begin(payload, b) {
				return f, rest
			}
		}
	}
	return nil, nil
}

func cutFrame(data []byte) (kind uint64, payload, rest []byte, ok bool) {
	frame, rest, ok := codec.CutFrame(data)
	kind, size := binary.Uvarint(frame)
	return kind, frame[max(size, 0):], rest, ok
}

type version2 struct{}

func (version2) begin(payload []byte, b *Build) bool { return readMessage(payload, nil, b.beginFields) }
func (version2) end(payload []byte, b *Build) bool   { return readMessage(payload, nil, b.endFields) }

func (version2) interruption(payload []byte, i *Interruption) bool {
	return readMessage(payload, nil, i.fields)
}

func (version2) splitStep(payload []byte, p *stepPayload) bool {
	return readMessage(payload, nil, p.fields)
}

func (version2) step(body []byte, tables *tableReader, s *Step) bool {
	return readMessage(body, tables, s.fields)
}
