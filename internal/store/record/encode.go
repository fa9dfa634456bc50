package record

import (
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/files"
)

// When a table passes its bound, the encoder forgets it, which keeps a large
// build's memory flat. Numbers go on, and what recurs is stored once more.
const (
	maxKnownStrings     = 1 << 13
	maxKnownStringBytes = 1 << 20
	maxKnownEntries     = 1 << 17
)

// stepEncoder writes the steps of one part.
type stepEncoder struct {
	tables tableWriter
	body   messageWriter
}

// encode appends a step's frame to out.
func (e *stepEncoder) encode(out *codec.Encoder, s *Step) {
	e.tables.startStep(len(s.Inputs))
	e.body.data, e.body.tables = e.body.data[:0], &e.tables
	s.fields(&e.body)
	payload := stepPayload{newStrings: e.tables.newStrings.Data, newEntries: e.tables.newEntries.Data, body: e.body.data}
	appendFrame(out, stepFrame, payload.fields)
}

// tableWriter stores each string and each file entry of a part once, and a list
// of entries as runs of consecutive numbers, so a step whose 35,000 inputs are
// nearly those of an earlier one takes a few bytes.
type tableWriter struct {
	// newStrings and newEntries are what the present step has added.
	newStrings, newEntries codec.Encoder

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

func (e *tableWriter) startStep(inputs int) {
	e.newStrings.Data, e.newEntries.Data = e.newStrings.Data[:0], e.newEntries.Data[:0]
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
	if e.entryIndexes == nil {
		e.entryIndexes, e.entries = make(map[uint64]int32, inputs), slices.Grow(e.entries, inputs*5/4)
	}
}

// text returns a string's number. They count from 1; 0 is the empty string.
func (e *tableWriter) text(s string) uint64 {
	number, known := e.strings[s]
	if !known && s != "" {
		e.stringCount++
		e.stringBytes += len(s)
		number = e.stringCount
		e.strings[s] = number
		e.newStrings.Text(s)
	}
	return uint64(number)
}

// entryList writes the length and first number of each run, and then a zero.
func (e *tableWriter) entryList(out *codec.Encoder, list []files.Entry) {
	first, length := 0, 0
	endRun := func() {
		if length > 0 {
			out.Uint(uint64(length))
			out.Uint(uint64(e.entryBase + first))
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
	out.Uint(0)
}

// entryIndex returns where entry is in e.entries, and adds it if need be.
func (e *tableWriter) entryIndex(entry files.Entry) int {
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
