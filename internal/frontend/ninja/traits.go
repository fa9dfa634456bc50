package ninja

import (
	"iter"
	"sync/atomic"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/rapidhash"
	"github.com/saggar-build/saggar/internal/build/graph"
)

// setTraits fills in the traits that depend on the last values of variables, on
// every core. It reports whether that took no more than an allowance of work.
func setTraits(g *graph.Graph, t *tables, allowance int64) bool {
	var spent atomic.Int64
	files.InBatches(g.NumSteps(), 512, func(batches iter.Seq2[int, int]) {
		e := expander{tables: t, files: &g.Declared}
		for from, to := range batches {
			for id := graph.StepID(from); int(id) < to; id++ {
				e.moveTo(id)
				e.setFlags(g.Traits(id))
				g.Traits(id).CommandHash = e.commandHash()
				if e.work > 1<<20 {
					if spent.Add(e.work) > allowance {
						return
					}
					e.work = 0
				}
			}
		}
	})
	return spent.Load() <= allowance
}

func (e *expander) setFlags(traits *graph.Traits) {
	traits.Restat = e.isSet(nameRestat)
	traits.Generator = e.isSet(nameGenerator)
	traits.HasDepfile = e.isSet(nameDepfile)
	hermetic := e.value(nameHermetic, unquoted)
	traits.Hermetic = len(hermetic) > 0 && string(hermetic) != "0"
	switch deps := e.value(nameDeps, quoted); string(deps) {
	case "":
	case "gcc":
		traits.Deps = graph.GCCDeps
	case "msvc":
		traits.Deps = graph.MSVCDeps
	default:
		e.err = fatalError("unknown deps type '" + string(deps) + "'")
	}
}

// commandHash is graph.Recipe.Hash without making the recipe. After an error it
// is 0, so that the step is out of date and its recipe reports the error.
func (e *expander) commandHash() uint64 {
	command := len(e.value(nameCommand, quoted))
	e.out = append(e.out, graph.ResponseSeparator...)
	e.appendValue(nameResponseContent, quoted)
	switch {
	case e.err != nil:
		return 0
	case len(e.out) == command+len(graph.ResponseSeparator):
		return rapidhash.Bytes(e.out[:command])
	}
	return rapidhash.Bytes(e.out)
}
