//go:build unix

package disk

import (
	"errors"

	"golang.org/x/sys/unix"
)

// unpolled means nothing to a regular file, but spares the four calls with
// which package os would set the flag and clear it again. It also keeps the
// opening of a pipe from waiting.
const unpolled = unix.O_NONBLOCK

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// Free returns how many bytes the user may still write on the disk that holds dir.
func Free(dir string) (int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return 0, err
	}
	if stat.Blocks == 0 {
		// Some network and FUSE file systems do not say.
		return 0, errors.ErrUnsupported
	}
	return int64(min(stat.Bavail*uint64(stat.Bsize), 1<<60)), nil
}

// HasOtherNames reports whether a file has hard links.
func HasOtherNames(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && stat.Nlink > 1
}
