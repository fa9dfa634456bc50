//go:build unix

package files

import (
	"errors"

	"golang.org/x/sys/unix"
)

// volume is a file system, by its device.
type volume uint64

func lstat(path string) (Stamp, volume) {
	var st unix.Stat_t
	err := unix.Lstat(path, &st)
	for errors.Is(err, unix.EINTR) {
		err = unix.Lstat(path, &st)
	}
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.ENAMETOOLONG):
		return Stamp{}, 0
	case err != nil:
		return Stamp{Kind: Other}, 0
	}
	stamp := Stamp{Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(), Inode: st.Ino, Kind: Other}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		stamp.Kind, stamp.Executable = File, st.Mode&unix.S_IXUSR != 0
	case unix.S_IFDIR:
		stamp.Kind = Folder
	case unix.S_IFLNK:
		stamp.Kind = Symlink
	}
	return stamp, volume(st.Dev)
}
