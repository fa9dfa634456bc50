package pch

import (
	"math"
	"slices"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/digest"
)

const (
	// LeastWeight is the preprocessed size below which a header saves too little.
	LeastWeight = 2 << 20
	// Slow is the processor time from which a plain compile is remembered.
	Slow = 250 * time.Millisecond
	// editLoop is the most compiles of a build that history alone may speak for.
	editLoop = 4
	// enoughSources is how many slow sources, all different, predict more like them.
	enoughSources = 3
)

// History is the history of the sources that start with one list of includes.
type History struct {
	// Sources are the latest to be compiled plainly, and slowly.
	Sources []string
	// Wanted is the header that they last asked for.
	Wanted digest.Digest
}

// Note adds a slow, plain compile.
func (h *History) Note(source string) {
	if !slices.Contains(h.Sources, source) {
		h.Sources = append([]string{source}, h.Sources[:min(len(h.Sources), enoughSources)]...)
	}
}

// Repeats reports whether more compiles like that of source are to be expected.
func (h *History) Repeats(source string) bool {
	return len(h.Sources) >= enoughSources || slices.Contains(h.Sources, source)
}

// Demand is what one build has in store for a header.
type Demand struct {
	// Users are the compiles that would use it, among all the Compiles that are left.
	Users, Compiles int
	// Cores is how many can run at once.
	Cores int
	// Repeats is set if history says that there will be more builds like it.
	Repeats bool
}

// Pays reports whether making the header will save time.
func (d Demand) Pays(costs *driver.Outline) bool {
	return d.PaysNow(costs) || d.Repeats && (d.Compiles <= editLoop || Demand{Users: d.Users, Compiles: d.Users, Cores: 1}.PaysNow(costs))
}

// PaysNow reports whether it will shorten this very build. While it is made, the
// other cores compile plainly.
func (d Demand) PaysNow(costs *driver.Outline) bool {
	const margin = 0.95
	users := float64(d.Users)
	// The users have only their share of the cores.
	cores := max(1, float64(d.Cores)*users/float64(max(d.Compiles, d.Users, 1)))
	left := users - (cores-1)*costs.MakeCost
	with := costs.MakeCost + costs.UseCost*max(1, left/cores)
	return with < margin*math.Max(1, users/cores)
}
