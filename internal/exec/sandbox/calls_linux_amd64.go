package sandbox

import (
	"debug/elf"

	"golang.org/x/sys/unix"

	"github.com/saggar-build/saggar/internal/exec/action"
)

const (
	nativeCalls   = unix.AUDIT_ARCH_X86_64
	nativeMachine = elf.EM_X86_64
)

// legacyCalls are those that newer architectures do without.
func legacyCalls() []call {
	return []call{
		onPath(unix.SYS_OPEN, read).that(opens).withFlagsIn(1),
		onPath(unix.SYS_USELIB, read),
		onPath(unix.SYS_READLINK, looked).that(readsLink),
		onPath(unix.SYS_ACCESS, looked),
		onPath(unix.SYS_STAT, looked),
		onPath(unix.SYS_LSTAT, looked),
		{number: unix.SYS_GETDENTS, paths: [2]operand{{0, none, action.Listed}}},
		onPath(unix.SYS_MKDIR, written).that(makesFolder),
		onPath(unix.SYS_CREAT, written),
		onPath(unix.SYS_MKNOD, written),
		onPath(unix.SYS_RMDIR, written),
		onPath(unix.SYS_UNLINK, written),
		onPath(unix.SYS_CHMOD, written),
		onPath(unix.SYS_CHOWN, written),
		onPath(unix.SYS_LCHOWN, written),
		onPath(unix.SYS_UTIME, written),
		onPath(unix.SYS_UTIMES, written),
		onPathAt(unix.SYS_FUTIMESAT, written),
		{number: unix.SYS_SYMLINK, paths: [2]operand{{none, 1, written}}},
		{number: unix.SYS_LINK, paths: [2]operand{{none, 0, read}, {none, 1, written}}},
		{number: unix.SYS_RENAME, paths: [2]operand{{none, 0, read | written}, {none, 1, written}}},
	}
}
