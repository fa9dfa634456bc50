package record

import (
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/saggar-build/saggar/internal/codec"
	"github.com/saggar-build/saggar/internal/files"
)

// When a table passes its bound, the encoder forgets it, which keeps a large
// build's memory flat. Numbers go on, and what recurs is stored once more.
const (
	maxKnownStrings     = 1 << 13
	maxKnownStringBytes = 1 << 20
	maxKnownEntries     = 1 << 17
)

// stepEncoder writes the steps of one part. It stores each string and each file
// entry once, and a list of entries as runs of consecutive numbers, so a step
// whose 35,000 inputs are nearly those of an earlier one takes a few bytes.
type stepEncoder struct {
	body, newStrings, newEntries codec.Encoder

	strings     map[string]int
	stringCount int
	stringBytes int

	// entryIndexes goes by a hash, since whole entries as keys took four times as
	// long. Entries whose hashes collide are merely stored again.
	entryIndexes map[uint64]int32
	seed         maphash.Seed
	// entries are those still known. The first has the number entryBase.
	entries   []files.Entry
	entryBase int
	lastPath  string
}

// encode appends a step's frame to out. stepDecoder.step reads the same fields
// in the same order.
func (e *stepEncoder) encode(out *codec.Encoder, s *Step) {
	e.reset()
	if e.entryIndexes == nil {
		e.entryIndexes, e.entries = make(map[uint64]int32, len(s.Inputs)), slices.Grow(e.entries, len(s.Inputs)*5/4)
	}
	e.texts(s.Outputs)
	e.texts(s.Sources)
	for _, text := range []string{
		s.Dir, string(s.Result), s.Rule, s.Description, s.Command, s.Scratch, s.Opaque,
		string(s.Kind), string(s.Tracking), s.Signal, s.Reason, s.Missed, s.Uncached,
	} {
		e.text(text)
	}
	e.texts(s.Env)
	e.body.Count(len(s.Commands))
	for _, command := range s.Commands {
		e.text(command.Path)
		e.texts(command.Args)
		e.text(command.Dir)
	}
	e.body.Count(len(s.Prepared))
	for _, file := range s.Prepared {
		e.text(file.Path)
		e.body.Bytes(file.Content)
	}
	e.body.Count(len(s.Roots))
	for _, root := range s.Roots {
		e.text(root.Path)
		e.text(root.Name)
	}
	e.body.Count(len(s.Tools))
	for _, tool := range s.Tools {
		for _, text := range []string{tool.Driver, tool.Family, tool.Path, tool.Version} {
			e.text(text)
		}
		e.body.Digest(tool.Digest)
		e.entryList(tool.Files)
	}
	e.entryList(s.Inputs)
	e.entryList(s.Products)
	e.body.Bool(s.Pinned)
	e.body.Bool(s.Offline)
	e.body.Bool(s.Confined)
	e.body.Int(int64(s.ExitCode))
	e.body.Bytes(s.Output)
	e.body.Digest(s.Key)
	encodeTime(&e.body, s.Start)
	for _, n := range []int64{int64(s.Duration), int64(s.CPU), int64(s.Saved), s.PeakMemory, int64(s.Threads)} {
		e.body.Int(n)
	}
	e.text(s.Header)

	out.Frame(func() {
		out.Uint(stepFrame)
		out.Bytes(e.newStrings.Data)
		out.Bytes(e.newEntries.Data)
		out.Bytes(e.body.Data)
	})
}

func (e *stepEncoder) reset() {
	e.body.Data, e.newStrings.Data, e.newEntries.Data = e.body.Data[:0], e.newStrings.Data[:0], e.newEntries.Data[:0]
	if e.strings == nil {
		e.strings, e.seed = map[string]int{}, maphash.MakeSeed()
	}
	if len(e.strings) > maxKnownStrings || e.stringBytes > maxKnownStringBytes {
		clear(e.strings)
		e.stringBytes = 0
	}
	if len(e.entries) > maxKnownEntries {
		e.entryBase += len(e.entries)
		e.entries, e.entryIndexes = nil, nil
	}
}

// text writes a string's number. They count from 1; 0 is the empty string.
func (e *stepEncoder) text(s string) {
	number, known := e.strings[s]
	if !known && s != "" {
		e.stringCount++
		e.stringBytes += len(s)
		number = e.stringCount
		e.strings[s] = number
		e.newStrings.Text(s)
	}
	e.body.Uint(uint64(number))
}

func (e *stepEncoder) texts(list []string) {
	e.body.Count(len(list))
	for _, s := range list {
		e.text(s)
	}
}

// entryList writes the length and first number of each run, and then a zero.
func (e *stepEncoder) entryList(list []files.Entry) {
	first, length := 0, 0
	endRun := func() {
		if length > 0 {
			e.body.Uint(uint64(length))
			e.body.Uint(uint64(e.entryBase + first))
		}
	}
	for _, entry := range list {
		next := first + length
		// Comparing with the likeliest entry is cheaper than hashing.
		if next >= len(e.entries) || e.entries[next] != entry {
			if index := e.entryIndex(entry); index != next {
				endRun()
				first, length = index, 0
			}
		}
		length++
	}
	endRun()
	e.body.Uint(0)
}

// entryIndex returns where entry is in e.entries, and adds it if need be.
func (e *stepEncoder) entryIndex(entry files.Entry) int {
	hash := maphash.String(e.seed, entry.Path) + binary.LittleEndian.Uint64(entry.Digest[:]) + uint64(entry.Query)
	if index, known := e.entryIndexes[hash]; known && e.entries[index] == entry {
		return int(index)
	}
	e.entryIndexes[hash] = int32(len(e.entries))
	e.entries = append(e.entries, entry)
	e.newEntries.Path(e.lastPath, entry.Path)
	e.newEntries.Uint(uint64(entry.Query))
	e.newEntries.Uint(uint64(entry.Kind))
	e.newEntries.Digest(entry.Digest)
	e.lastPath = entry.Path
	return len(e.entries) - 1
}
