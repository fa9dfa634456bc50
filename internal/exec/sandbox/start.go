package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/saggar-build/saggar/internal/exec/action"
)

// startError explains why a command did not start. The system gives one error
// for a missing program and a missing folder.
func startError(c *action.Command, cause error) error {
	if _, err := os.Stat(c.Dir); c.Dir != "" && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot start %s in %s: %w", programName(c), c.Dir, cause)
	}
	return fmt.Errorf("cannot start %s: %w", programName(c), cause)
}

// programName is what to call a command. A raw line on Windows has no Path.
func programName(c *action.Command) string {
	if c.Path == "" && len(c.Args) > 0 {
		return c.Args[0]
	}
	return c.Path
}
