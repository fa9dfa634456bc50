package memlimit

import (
	"strconv"
	"time"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/rapidhash"
)

const (
	// historyFormat is part of the memo's key.
	historyFormat = "saggar history 2\x00"
	// Less memory or time than this is not worth storing for each step.
	littleMemory = 16 << 20
	littleTime   = 100 * time.Millisecond
	// maxEntries bounds a history that has outlived many graphs, and maxPeak a
	// size that is read back.
	maxEntries = 1 << 19
	maxPeak    = 1 << 43
)

// entry is the last run of a step.
type entry struct {
	family uint64
	peak   int64
	took   time.Duration
	failed bool
}

// history is what the steps of one build folder took. It is kept in the home, so
// that it outlives the folder.
type history struct {
	memo files.Memo
	dir  string
	// steps is nil until it is loaded.
	steps map[uint64]entry
	// families has the largest peak in each.
	families map[uint64]int64
	// split has the sums of the steps that this build runs as several commands.
	split   map[uint64]entry
	changed bool
	// keepsAll is set where a family's peak does not stand in for a step's own.
	keepsAll bool
}

// stepKey is a hash. A collision costs one poor prediction.
func stepKey(name string) uint64 { return rapidhash.String(name) }

// familyKey names a family: the steps that have one rule and one estimate.
func familyKey(rule string, estimate int64) uint64 {
	return stepKey(rule + " " + strconv.FormatInt(estimate, 10))
}

func (h *history) key() digest.Digest { return digest.Of([]byte(historyFormat + h.dir)) }

func (h *history) load() {
	if h.steps != nil {
		return
	}
	h.steps, h.families, h.split = map[uint64]entry{}, map[uint64]int64{}, map[uint64]entry{}
	data, _ := h.memo.Memo(h.key())
	for d := codec.NewDecoder(data); d.More(); {
		step := d.Uint()
		e := entry{family: d.Uint(), peak: int64(min(d.Uint(), maxPeak)), took: time.Duration(uint32(d.Uint())) * time.Millisecond, failed: d.Bool()}
		if d.OK() {
			h.put(step, e)
		}
	}
}

func (h *history) put(step uint64, e entry) {
	// A failure tells nothing of a family that has yet to have a success.
	if h.steps[step] = e; !e.failed || h.families[e.family] > 0 {
		h.families[e.family] = max(h.families[e.family], e.peak)
	}
}

// peaks returns 0 for what is unknown. A step that failed may have stopped short
// of its peak, so it tells only the least to expect.
func (h *history) peaks(step, family uint64) (own, largest int64) {
	h.load()
	e, largest := h.steps[step], h.families[family]
	if e.failed && largest == 0 {
		return 0, 0
	} else if e.failed {
		return 0, max(e.peak, largest)
	}
	return e.peak, largest
}

func (h *history) note(step uint64, e entry) {
	h.load()
	old, known := h.steps[step]
	largest, familiar := h.families[e.family]
	if e.failed {
		e.peak, e.took = max(e.peak, old.peak), max(e.took, old.took)
	}
	differs := func(a, b, little int64) bool { return max(a, b)-min(a, b) > max(little, a/10) }
	h.changed = h.changed || !familiar || e.failed != old.failed || !known && (h.keepsAll || largest >= littleMemory) ||
		differs(e.peak, old.peak, littleMemory) || differs(int64(e.took), int64(old.took), int64(littleTime))
	h.put(step, e)
}

// notePart adds a command to its step, whose time decides the order of the next build.
func (h *history) notePart(step uint64, part entry) {
	h.load()
	sum := h.split[step]
	h.split[step] = entry{peak: max(sum.peak, part.peak), took: sum.took + part.took, failed: sum.failed || part.failed}
	h.note(step, h.split[step])
}

// clearFailure is for a step that has since succeeded without running.
func (h *history) clearFailure(step uint64) {
	h.load()
	if e := h.steps[step]; e.failed {
		e.failed = false
		h.steps[step], h.changed = e, true
	}
}

// save keeps, unless keepsAll, just one of the small, quick steps of a family that has no large one.
func (h *history) save() {
	if !h.changed {
		return
	}
	var out codec.Encoder
	stored, count := map[uint64]bool{}, 0
	for step, e := range h.steps {
		if !h.keepsAll && stored[e.family] && h.families[e.family] < littleMemory && e.took < littleTime && !e.failed {
			continue
		}
		if stored[e.family], count = true, count+1; count > maxEntries {
			break
		}
		out.Uint(step)
		out.Uint(e.family)
		out.Uint(uint64(e.peak))
		out.Uint(uint64(e.took.Milliseconds()))
		out.Bool(e.failed)
	}
	// Without it, the next build goes by estimates.
	_ = h.memo.PutMemo(h.key(), out.Data)
}
