//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/saggar-build/saggar/internal/exec/action"
)

var errNeedsLinux = errors.New("only Linux supports it")

// helpers has nothing to offer on this system: every action runs plainly.
type helpers struct{ console Console }

func (*helpers) run(_ context.Context, a *action.Action, _ outputs) (*action.Outcome, error) {
	if a.Confine != nil {
		return nil, fmt.Errorf("cannot confine the step: %w", errNeedsLinux)
	}
	return nil, errNoHelper
}

func (*helpers) features() Features {
	return Features{Observe: errNeedsLinux, Offline: errNeedsLinux, Confine: errNeedsLinux}
}

func (*helpers) close() {}

// GainsPrivileges is of no interest where every action runs plainly.
func GainsPrivileges(string) bool { return false }
