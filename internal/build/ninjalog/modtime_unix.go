//go:build unix

package ninjalog

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func statModTime(path string) (int64, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	for err != nil && errors.Is(err, unix.EINTR) {
		err = unix.Stat(path, &stat)
	}
	switch {
	case err == nil:
		return TimeOf(time.Unix(stat.Mtim.Unix())), nil
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR):
		return Missing, nil
	}
	return Missing, err
}

// TimeOf returns the modification time of a file that exists, in the logs' unit.
func TimeOf(modified time.Time) int64 {
	if modified.Unix() == 0 {
		// Flatpak and other image builders zero every time. The file is there.
		return 1
	}
	return modified.UnixNano()
}

// keepOwner keeps a log that root rewrites writable by the folder's owner.
func keepOwner(path string, old fs.FileInfo) {
	if old == nil {
		return
	}
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = os.Chown(path, int(stat.Uid), int(stat.Gid))
	}
}
