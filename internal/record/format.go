package record

import (
	"encoding/binary"
	"path/filepath"
	"strconv"
	"time"

	"github.com/saggar-build/saggar/internal/codec"
)

// A record is a folder named by its build's ID. Each process that contributes
// appends to a file of its own, a part: 0.part, 1.part and so on. A part is
// magic and then frames, each of which starts with its kind:
//
//	begin         the command line, folder, host, version and start
//	step          the strings and file entries that are new, then the step, which
//	              names every string and entry by its number in the part
//	interruption  a step that was stopped: its outputs, command, folder and age
//	end           the outcome and the summary, then this frame's own size, so that a
//	              listing finds it without reading the steps
//
// A reader stops at the first frame that fails its checksum. It skips frames of
// other kinds, and fields after those that it knows, so both can be added
// within one version.
const magic = "saggar record 1\n"

const (
	beginFrame = iota + 1
	stepFrame
	endFrame
	interruptionFrame
)

const partSuffix = ".part"

func recordsDir(home string) string { return filepath.Join(home, "records", "v1") }

func partPath(home, id string, part int) string {
	return filepath.Join(recordsDir(home), id, strconv.Itoa(part)+partSuffix)
}

func encodeBegin(e *codec.Encoder, b *Build) {
	e.Data = append(e.Data, magic...)
	e.Frame(func() {
		e.Uint(beginFrame)
		encodeTexts(e, b.Args)
		e.Text(b.Dir)
		e.Text(b.Host)
		e.Text(b.Version)
		encodeTime(e, b.Start)
	})
}

func decodeBegin(d *codec.Decoder, b *Build) {
	b.Args = codec.List(d, d.Text)
	b.Dir = d.Text()
	b.Host = d.Text()
	b.Version = d.Text()
	b.Start = decodeTime(d)
}

func encodeEnd(e *codec.Encoder, b *Build) {
	start := len(e.Data)
	e.Frame(func() {
		e.Uint(endFrame)
		e.Int(int64(b.Duration))
		for _, n := range []int{b.ExitCode, b.Counts.Ran, b.Counts.Cached, b.Counts.Remote, b.Counts.Failed} {
			e.Int(int64(n))
		}
		e.Int(int64(b.Counts.Saved))
		encodeTexts(e, b.SourceDirs)
		e.Data = binary.LittleEndian.AppendUint32(e.Data, uint32(len(e.Data)-start+4))
	})
}

func decodeEnd(d *codec.Decoder, b *Build) {
	b.Duration = time.Duration(d.Int())
	for _, n := range []*int{&b.ExitCode, &b.Counts.Ran, &b.Counts.Cached, &b.Counts.Remote, &b.Counts.Failed} {
		*n = int(d.Int())
	}
	b.Counts.Saved = time.Duration(d.Int())
	b.SourceDirs = codec.List(d, d.Text)
	b.Finished = d.OK()
}

func encodeTexts(e *codec.Encoder, texts []string) {
	e.Count(len(texts))
	for _, text := range texts {
		e.Text(text)
	}
}

func encodeTime(e *codec.Encoder, t time.Time) {
	e.Int(t.Unix())
	e.Int(int64(t.Nanosecond()))
}

func decodeTime(d *codec.Decoder) time.Time { return time.Unix(d.Int(), d.Int()) }
