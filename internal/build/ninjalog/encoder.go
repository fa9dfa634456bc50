package ninjalog

import (
	"encoding/binary"
	"math"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// depsEncoder writes the records of a deps log.
type depsEncoder struct {
	data []byte
	// ids holds, by graph id, one more than the id that a path has in the log.
	ids   []uint32
	paths uint32
}

// add appends a deps record, after one for each path that is new to the log.
func (e *depsEncoder) add(g *graph.Graph, output graph.FileID, deps Deps) {
	if 4*(inputsAt+len(deps.Inputs)) > maxRecordSize {
		// ninja could not read this. A record that is always out of date keeps an
		// earlier one from counting.
		deps = Deps{ModTime: math.MinInt64}
	}
	if missing := g.NumFiles() - len(e.ids); missing > 0 {
		e.ids = append(e.ids, make([]uint32, missing)...)
	}
	e.name(g, output)
	for _, input := range deps.Inputs {
		e.name(g, input)
	}
	e.word(depsKind | uint32(4*(inputsAt+len(deps.Inputs))))
	e.word(e.ids[output] - 1)
	e.data = binary.LittleEndian.AppendUint64(e.data, uint64(deps.ModTime))
	for _, input := range deps.Inputs {
		e.word(e.ids[input] - 1)
	}
}

func (e *depsEncoder) name(g *graph.Graph, file graph.FileID) {
	if e.ids[file] != 0 {
		return
	}
	path := g.Path(file)
	padding := -len(path) & 3
	e.word(uint32(len(path) + padding + 4))
	e.data = append(append(e.data, path...), "\x00\x00\x00"[:padding]...)
	e.word(^e.paths)
	e.paths++
	e.ids[file] = e.paths
}

func (e *depsEncoder) word(value uint32) { e.data = binary.LittleEndian.AppendUint32(e.data, value) }
