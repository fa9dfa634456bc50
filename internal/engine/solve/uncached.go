package solve

import (
	"context"
	"time"

	"github.com/saggar-build/saggar/internal/base/digest"
)

// Uncached is an Action that has no key, and depends on none.
type Uncached struct {
	Title string
	Needs Request
	Run   func(ctx context.Context, grant *Grant) (Outcome, error)
}

// Name implements Action.
func (u *Uncached) Name() string { return u.Title }

// Key implements Action.
func (*Uncached) Key(context.Context) (digest.Digest, error) { return digest.Digest{}, nil }

// LookUp implements Action.
func (*Uncached) LookUp(context.Context) (bool, error) { return false, nil }

// StopsWaiting implements Action.
func (*Uncached) StopsWaiting(time.Duration) bool { return true }

// Prepare implements Action.
func (*Uncached) Prepare(context.Context, bool) (Next, error) { return Admit, nil }

// Request implements Action.
func (u *Uncached) Request(context.Context) Request { return u.Needs }

// Execute implements Action.
func (u *Uncached) Execute(ctx context.Context, grant *Grant) (Outcome, error) {
	return u.Run(ctx, grant)
}

// Store implements Action.
func (*Uncached) Store(context.Context) error { return nil }
