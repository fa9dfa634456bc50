package known

import (
	"context"
	"fmt"
	"time"

	"github.com/saggar-build/saggar/internal/cache"
	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/schedule"
)

// claimPatience is how long a step waits for another build, which may have hung.
const claimPatience = 10 * time.Minute

// claim tries once to become the only step that runs an action. It precedes the
// look in the cache, or a result could arrive between the two.
func (w *work) claim(key cache.ActionKey) {
	if w.held.unclaim == nil {
		w.held.unclaim = w.engine.Claims.Try(digest.Digest(key))
	}
}

// awaitTwin waits while another step runs the same action, and reports whether
// there was one. A step that waits holds no claim, memory or job, so no two can
// wait for each other.
func (w *work) awaitTwin(ctx context.Context, key cache.ActionKey, rec *record.Step) (waited bool, err error) {
	e := w.engine
	if w.uncacheable != "" || w.held.unclaim != nil || w.held.share != nil || w.abroad.placed || e.impatient.Load() {
		return false, nil
	}
	e.Notify("waiting for steps that another build is already running")
	began := time.Now()
	took, err := w.job.Slot.Await(ctx, schedule.Wish{Try: func(int) int {
		if time.Since(began) > claimPatience && !e.impatient.Swap(true) {
			e.Notify(fmt.Sprintf("another build has held %s for %v, so this one no longer waits for it", w.job.Outputs[0], claimPatience))
		}
		if w.claim(key); w.held.unclaim == nil && !e.impatient.Load() {
			return 0
		}
		return 1
	}})
	rec.Start = rec.Start.Add(took)
	return true, err
}
