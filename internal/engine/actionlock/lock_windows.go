package actionlock

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

func region(at int64) *windows.Overlapped {
	return &windows.Overlapped{Offset: uint32(at), OffsetHigh: uint32(at >> 32)}
}

// lock is false only when another process has the byte.
func lock(file *os.File, at int64) bool {
	err := windows.LockFileEx(windows.Handle(file.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, region(at))
	return !errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

func unlock(file *os.File, at int64) {
	_ = windows.UnlockFileEx(windows.Handle(file.Fd()), 0, 1, 0, region(at))
}
