package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

// GainsPrivileges reports whether a program runs with rights that this process
// lacks, because it is setuid or setgid or has capabilities.
func GainsPrivileges(program string) bool {
	var status unix.Stat_t
	if unix.Stat(program, &status) != nil || status.Mode&unix.S_IFMT != unix.S_IFREG {
		return false
	}
	_, noCapabilities := unix.Getxattr(program, "security.capability", nil)
	return status.Mode&unix.S_ISUID != 0 && int(status.Uid) != os.Geteuid() ||
		status.Mode&unix.S_ISGID != 0 && int(status.Gid) != os.Getegid() ||
		noCapabilities == nil && os.Geteuid() != 0
}

// gainsNoPrivileges reports whether the calling thread has given up setuid programs.
func gainsNoPrivileges() bool {
	set, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	return set == 1
}
