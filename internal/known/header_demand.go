package known

import (
	"cmp"
	"context"
	"slices"

	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/precompile"
	"github.com/saggar-build/saggar/internal/relocate"
	"github.com/saggar-build/saggar/internal/schedule"
	"github.com/saggar-build/saggar/internal/upkeep"
	"github.com/saggar-build/saggar/toolchain"
)

// barrenAfter is how many surveys may find nothing heavy in the includes that
// sources share, before the rest are spared theirs.
const barrenAfter = 3

// outlook is the compiles that a build has left, of those that could have a header.
type outlook struct {
	peers []precompile.Peer
	cores int
}

// look returns the build's first outlook, or else a fresh one.
func (h *headerJob) look(ctx context.Context, fresh bool) *outlook {
	e := h.engine
	e.headers.mu.Lock()
	defer e.headers.mu.Unlock()
	if e.headers.first != nil && !fresh {
		return e.headers.first
	}
	ahead := h.job.Slot.Outlook(ctx)
	o := &outlook{cores: min(cmp.Or(ahead.Jobs, e.Processors), e.Processors)}
	if e.headers.first == nil {
		e.headers.first, e.headers.outlined = o, map[string]*precompile.Peer{}
	}
	for i := range ahead.Steps {
		job := &ahead.Steps[i]
		peer, seen := e.headers.outlined[job.Outputs[0]]
		if !seen {
			peer = e.outlinePeer(ctx, job)
			e.headers.outlined[job.Outputs[0]] = peer
		}
		if peer != nil {
			o.peers = append(o.peers, *peer)
		}
	}
	return o
}

func (e *Engine) outlinePeer(ctx context.Context, job *schedule.Job) *precompile.Peer {
	if len(job.Inputs) == 0 {
		return nil
	}
	step, err := e.Recognize(ctx, &job.Traits, &job.Recipe)
	if err != nil || len(step.calls) != 1 {
		return nil
	}
	_, _, outline, ok := step.outline(ctx, toolchain.Abs(e.Dir, job.Inputs[0]), e.Roots())
	if !ok || outline.Light {
		return nil
	}
	peer := step.peer(job.Outputs[0], &outline)
	return &peer
}

func (h *headerJob) habitKey() digest.Digest {
	return precompile.Key("habit "+h.family.String(), h.outline.Includes...)
}

// source names the source as any folder of a relocated build would.
func (h *headerJob) source() string { return h.roots.Path(toolchain.Abs(h.dir, h.plans[0].Source)) }

// demand is that for a header of the first n includes of the outline.
func (h *headerJob) demand(o *outlook, n int, habit *precompile.Habit) precompile.Demand {
	return precompile.Demand{
		Users: h.engine.headers.crowd.Users(h.me, n, o.peers), Compiles: len(o.peers), Cores: o.cores, Repeats: habit.Repeats(h.source()),
	}
}

// worthSurvey decides, without starting a process, whether to look further. shared
// is how many includes the source has in common with enough others, if that is why.
func (h *headerJob) worthSurvey(ctx context.Context) (shared int, worthwhile bool) {
	if h.always() {
		return 0, true
	}
	for _, key := range h.shelf.Listed(h.family, h.outline.Includes) {
		if _, making := h.engine.headers.making.Load(key); making || h.shelf.Find(key).Blob.Size > 0 {
			return 0, true
		}
	}
	if len(h.outline.Includes) == 0 {
		return 0, false
	}
	o, habit := h.look(ctx, false), precompile.Load[precompile.Habit](h.shelf, h.habitKey())
	for n := len(h.outline.Includes); n > 0; n-- {
		if h.demand(o, n, &habit).Pays(&h.outline) {
			return n, !h.engine.headers.crowd.IsLight(h.me, n) && precompile.Load[int](h.shelf, h.barrenKey(n)) < barrenAfter
		}
	}
	return 0, false
}

func (h *headerJob) barrenKey(shared int) digest.Digest {
	return precompile.Key("barren "+h.me.Group.String(), h.outline.Includes[:shared]...)
}

// noteBarren lets a survey that had nothing to offer spare other sources theirs.
func (h *headerJob) noteBarren(shared int) {
	h.engine.headers.crowd.Weigh(h.me, h.survey.Offers)
	promising := func(offer precompile.Offer) bool {
		return h.reach(&offer) <= shared && h.refusal(&offer) == ""
	}
	if shared > 0 && h.surveyed && !slices.ContainsFunc(h.offers(), promising) {
		precompile.Update(h.shelf, h.barrenKey(shared), func(count *int) { *count++ })
	}
}

// reach is how many of the outline's includes a header stands for.
func (h *headerJob) reach(offer *precompile.Offer) int {
	return cmp.Or(slices.Index(h.outline.Includes, offer.Name())+1, len(h.outline.Includes))
}

// offers are those of the survey that are heavy enough.
func (h *headerJob) offers() []precompile.Offer {
	return slices.DeleteFunc(slices.Clone(h.survey.Offers), func(offer precompile.Offer) bool {
		return offer.Weight < precompile.LeastWeight && !h.always()
	})
}

// refusal says why an offer has no header, if the driver or its making has shown that.
func (h *headerJob) refusal(offer *precompile.Offer) string {
	return cmp.Or(offer.Refusal, h.shelf.Find(offer.Key).Refusal)
}

// pays decides whether this step is to make a header.
func (h *headerJob) pays(ctx context.Context, offer *precompile.Offer) bool {
	if offer.Size > upkeep.Limit(h.engine.Settings)/3 {
		h.headerState.note = "none: the cache is too small for it"
		return false
	}
	if h.always() {
		return true
	}
	habit := precompile.Load[precompile.Habit](h.shelf, h.habitKey())
	demand := h.demand(h.look(ctx, true), h.reach(offer), &habit)
	if demand.PaysNow(&h.outline) {
		return h.engine.headers.crowd.Start(h.me, offer)
	}
	if !demand.Pays(&h.outline) || slices.ContainsFunc(offer.Files, relocate.IsInstallers) {
		return false
	}
	// A header that differs at each edit would never be used twice.
	precompile.Update(h.shelf, h.habitKey(), func(stored *precompile.Habit) { stored.Wanted = offer.Key })
	return (habit.Wanted.IsZero() || habit.Wanted == offer.Key) && h.engine.headers.crowd.Start(h.me, offer)
}
