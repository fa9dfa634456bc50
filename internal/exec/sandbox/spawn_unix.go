//go:build unix

package sandbox

import (
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// busyTimeout is how long spawn waits for a program that is open for writing.
// Until it executes its own program, a child holds a copy of each of our
// descriptors, so that can be one that we have written and closed.
const busyTimeout = 2 * time.Second

// spawn starts a process. Descriptors that we inherited, such as a jobserver's,
// pass to it under the same numbers.
func spawn(path string, args []string, attr *syscall.ProcAttr) (int, error) {
	// ForkExec may use the two descriptors after the highest in Files for its
	// own ends, whatever is there, so that one must be clear of inherited ones.
	highest := slices.Max(attr.Files)
	for top := max(int(highest), len(attr.Files)); inherited(top+1) || inherited(top+2); {
		moved, err := unix.FcntlInt(highest, unix.F_DUPFD_CLOEXEC, top+1)
		if err != nil {
			return 0, err
		}
		defer func() { _ = unix.Close(moved) }()
		attr.Files[slices.Index(attr.Files, slices.Max(attr.Files))] = uintptr(moved)
		top = moved
	}
	for pause := time.Millisecond; ; pause *= 2 {
		pid, err := syscall.ForkExec(path, args, attr)
		if err != syscall.ETXTBSY || pause > busyTimeout/2 {
			return pid, err
		}
		time.Sleep(pause)
	}
}

// inherited reports whether a descriptor is open and passes to children. Go
// opens none that way.
func inherited(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}
