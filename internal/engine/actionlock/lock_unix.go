//go:build unix

package actionlock

import (
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// lock is false only when another process has the byte, and is not stopped.
func lock(file *os.File, at int64) bool {
	region := unix.Flock_t{Type: unix.F_WRLCK, Start: at, Len: 1}
	if err := unix.FcntlFlock(file.Fd(), unix.F_SETLK, &region); err != unix.EAGAIN && err != unix.EACCES {
		return true
	}
	return unix.FcntlFlock(file.Fd(), unix.F_GETLK, &region) == nil && region.Type != unix.F_UNLCK && stopped(int(region.Pid))
}

func unlock(file *os.File, at int64) {
	_ = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_UNLCK, Start: at, Len: 1})
}

// stopped reports whether a process is suspended, as by Ctrl-Z. It needs Linux's /proc.
func stopped(pid int) bool {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	return bytes.Contains(status, []byte("\nState:\tT"))
}
