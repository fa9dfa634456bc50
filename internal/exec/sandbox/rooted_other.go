//go:build !linux

package sandbox

import (
	"errors"

	"github.com/saggar-build/saggar/internal/exec/action"
)

// ExecuteRooted works only on Linux.
func ExecuteRooted(string, *action.Action) (*action.Outcome, error) {
	return nil, errors.ErrUnsupported
}
