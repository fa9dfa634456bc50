package engine

import (
	"context"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/secret"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/resultcache"
)

// restore puts a stored result in place, if there is one, and notes the hit or the miss.
//
// A step that is not observed also takes the results of runs that were, since those list
// all that was read, whatever a driver would have made of it. The reverse does not hold.
func (c *command) restore(ctx context.Context) {
	r := c.result
	if r.Hit, r.Missed = c.entry.Restore(ctx); r.Hit != nil {
		return
	}
	entries := []*resultcache.Entry{c.entry}
	if observed := c.node.AsObserved(ctx); observed != nil {
		if entries = append(entries, c.Results.Open(observed, c.secretsOf(observed))); c.take(ctx, entries[1]) {
			return
		}
	}
	if c.askedShared || !c.entry.MayFetch() {
		return
	}
	if c.askedShared = true; !c.Results.Shared.Near() {
		c.solver.Resources.Yield(ctx)
	}
	for _, entry := range entries {
		if entry.MayFetch() && entry.Fetch(ctx) && c.take(ctx, entry) {
			return
		}
	}
}

func (c *command) secretsOf(n *plan.Node) *secret.Set {
	if c.Secrets == nil {
		return nil
	}
	return c.Secrets(n)
}

// take makes an entry the step's own, if its result can be restored.
func (c *command) take(ctx context.Context, entry *resultcache.Entry) bool {
	r := c.result
	hit, missed := entry.Restore(ctx)
	if hit != nil {
		c.node, c.entry = entry.Node(), entry
		r.Node, r.Key = c.node, digest.Digest(entry.Key)
	}
	if entry == c.entry {
		r.Hit, r.Missed = hit, missed
	}
	return hit != nil
}

// usedVariables are those of the node's influences whose whole values mattered to its result.
func (c *command) usedVariables() []string {
	if c.result.Hit != nil {
		return c.result.Hit.Variables
	}
	return c.seen.Variables
}
