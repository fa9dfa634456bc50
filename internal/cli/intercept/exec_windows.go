package intercept

import (
	"context"
	"fmt"
	"os"
)

// Exec runs a command as if in place of this process, and returns its exit code.
func Exec(args, env []string) int {
	exit, err := Run(context.Background(), args, env)
	if err != nil {
		fmt.Fprintln(os.Stderr, "saggar: error:", err)
	}
	return exit.Code
}

// Imitate does nothing, since Windows has only the exit code.
func (Exit) Imitate() {}
