package ninja

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/saggar-build/saggar/internal/base/rapidhash"
	"github.com/saggar-build/saggar/internal/build/graph"
)

// setTraits fills in the traits that depend on the last values of variables, on
// every core. It reports whether that took no more than an allowance of work.
func setTraits(g *graph.Graph, t *tables, allowance int64) bool {
	const batch = 512
	var taken, spent atomic.Int64
	work := func() {
		e := expander{tables: t, files: &g.Declared}
		for {
			end := int(taken.Add(batch))
			if end-batch >= g.NumSteps() {
				return
			}
			for id := graph.StepID(end - batch); int(id) < min(end, g.NumSteps()); id++ {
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
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, g.NumSteps()/batch) {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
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
