package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/saggar-build/saggar/internal/action"
)

var errPlainOnly = errors.New("this version has no sandbox helper")

// helpers has nothing to offer on this system: every action runs plainly.
type helpers struct{}

func (*helpers) run(_ context.Context, a *action.Action, _ io.Writer) (*action.Outcome, error) {
	if a.Confine != nil {
		return nil, fmt.Errorf("cannot confine the step: %w", errPlainOnly)
	}
	return nil, errNoHelper
}

func (*helpers) features() Features {
	return Features{Observe: errPlainOnly, Offline: errPlainOnly, Confine: errPlainOnly}
}

func (*helpers) close() {}
