package files

import "golang.org/x/sys/unix"

// isLocal reports whether this machine is known to date a folder's files.
func isLocal(folder string) bool {
	var st unix.Statfs_t
	return unix.Statfs(folder, &st) == nil && st.Flags&unix.MNT_LOCAL != 0
}
