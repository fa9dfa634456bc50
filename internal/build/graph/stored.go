package graph

import (
	"unsafe"

	"github.com/saggar-build/saggar/internal/base/flat"
)

// Layout identifies what Put writes. Its first term must rise with any change
// to that which keeps the size of a step.
const Layout = 2<<8 | uint64(unsafe.Sizeof(step{}))

// Put stores a graph that was made in memory and never extended, all but its
// Recipes.
func (g *Graph) Put(w *flat.Writer) {
	g.paths.Put(w)
	flat.Put(w, g.backslashes)
	flat.Put(w, g.steps)
	flat.Put(w, g.links)
	flat.Put(w, g.producers)
	flat.Put(w, g.Defaults)
	names, depths := []string{g.StateDir}, []int64{}
	for _, pool := range g.Pools {
		names, depths = append(names, pool.Name), append(depths, int64(pool.Depth))
	}
	flat.PutStrings(w, names)
	flat.Put(w, depths)
}

// Get returns the graph that Put stored, without copying or decoding it.
func Get(r *flat.Reader) *Graph {
	g := &Graph{}
	g.paths.Get(r)
	g.backslashes = flat.Get[uint64](r)
	g.steps = flat.Get[step](r)
	g.links = flat.Get[FileID](r)
	g.producers = flat.Get[StepID](r)
	g.Defaults = flat.Get[FileID](r)
	names := flat.GetStrings(r)
	g.StateDir = names[0]
	for i, depth := range flat.Get[int64](r) {
		g.Pools = append(g.Pools, Pool{Name: names[1+i], Depth: int(depth)})
	}
	return g
}
