package build

import "golang.org/x/sys/unix"

// coversAllHosts reports whether the lock holds for every process that can use the
// folder, as it does on a local file system.
func (l *folderLock) coversAllHosts() bool {
	var stat unix.Statfs_t
	return unix.Fstatfs(l.fd, &stat) == nil && stat.Flags&unix.MNT_LOCAL != 0
}
