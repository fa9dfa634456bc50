//go:build unix

package progress

import (
	"os"

	"golang.org/x/sys/unix"
)

// DivertStdout sends to standard error all that this process and its console
// steps would print to standard output, and returns the real standard output.
func DivertStdout() (*os.File, error) {
	kept, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(kept), "stdout"), unix.Dup2(unix.Stderr, unix.Stdout)
}
