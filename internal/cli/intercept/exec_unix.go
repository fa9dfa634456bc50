//go:build unix

package intercept

import (
	"fmt"
	"os"
	"syscall"
)

// Exec replaces this process by a command. It returns only if that cannot be done.
func Exec(args, env []string) int {
	if program, ok := findProgram(args[0], env); ok {
		_ = syscall.Exec(program, args, env)
	}
	// A shell would also run a builtin, or a script with no first line, and says what is wrong.
	err := syscall.Exec("/bin/sh", append([]string{"sh", "-c", `"$@"`, "saggar"}, args...), env)
	fmt.Fprintf(os.Stderr, "saggar: error: %s: %v\n", args[0], err)
	return notExecutable
}

// Imitate kills this process with the signal that ended the command, whichever that
// was. Go's runtime keeps most signals for itself, so a shell sends it.
func (e Exit) Imitate() {
	if e.signal != 0 {
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", e.signal, e.Code)}, nil)
	}
}
