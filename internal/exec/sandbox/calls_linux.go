package sandbox

import (
	"golang.org/x/sys/unix"

	"github.com/saggar-build/saggar/internal/exec/action"
)

// call describes a system call that the observer stops.
type call struct {
	number uint32
	effect effect
	// paths are the paths that it takes. An entry with no use is none.
	paths [2]operand
	// flags is the argument that holds its flags, or what else its effect depends on.
	flags int
}

// operand says which arguments of a call make up a path, and what is done to it.
type operand struct {
	// dir is the argument that holds the folder's descriptor, or none for the
	// working folder. name is the one that holds the text, or none for dir itself.
	dir, name int
	use       action.Use
}

const none = -1

// effect is what the observer must know of a call beyond its paths, if anything.
type effect uint8

const (
	// opens takes its use from its flags; opensHow from a struct open_how.
	opens effect = iota + 1
	opensHow
	// stats is let through unseen when its flags make it an fstat.
	stats
	// readsLink follows no final symlink.
	readsLink
	// makesFolder does nothing where something is there already.
	makesFolder
	changesFolder
	// executes may name the descriptor alone, and involves interpreters.
	executes
	// escapes reaches files, or changes what paths mean, out of our sight.
	escapes
	// setsHandler and traces concern the signalGuard.
	setsHandler
	traces
	// binds and connects take a socket's address.
	binds
	connects
)

// lastKnownCall is the newest system call that the table has been checked
// against. A later one might touch files, so it escapes.
const lastKnownCall = unix.SYS_RSEQ_SLICE_YIELD

// Shorthands for the tables.
const (
	looked  = action.Looked
	read    = action.Read
	written = action.Written
)

// onPath is a call whose first argument is a path.
func onPath(number uint32, use action.Use) call {
	return call{number: number, paths: [2]operand{{none, 0, use}}}
}

// onPathAt is a call whose first arguments are a folder and a path.
func onPathAt(number uint32, use action.Use) call {
	return call{number: number, paths: [2]operand{{0, 1, use}}}
}

func (c call) that(e effect) call {
	c.effect = e
	return c
}

func (c call) withFlagsIn(argument int) call {
	c.flags = argument
	return c
}

// observedCalls lists every call that takes a path, or lists a folder.
//
// readlink is most of what gcc does, but cannot be left out: gcc resolves a
// system header's links with it, and then opens only their target.
func observedCalls() []call {
	calls := append(legacyCalls(),
		onPathAt(unix.SYS_OPENAT, read).that(opens).withFlagsIn(2),
		onPathAt(unix.SYS_OPENAT2, read).that(opensHow).withFlagsIn(2),
		onPathAt(unix.SYS_NEWFSTATAT, looked).that(stats).withFlagsIn(3),
		onPathAt(unix.SYS_STATX, looked).that(stats).withFlagsIn(2),
		onPathAt(unix.SYS_READLINKAT, looked).that(readsLink),
		onPathAt(unix.SYS_FACCESSAT, looked),
		onPathAt(unix.SYS_FACCESSAT2, looked),
		onPathAt(unix.SYS_NAME_TO_HANDLE_AT, looked),
		onPathAt(unix.SYS_GETXATTRAT, looked),
		onPathAt(unix.SYS_LISTXATTRAT, looked),
		onPathAt(unix.SYS_FILE_GETATTR, looked),
		onPath(unix.SYS_STATFS, looked),
		onPath(unix.SYS_GETXATTR, looked),
		onPath(unix.SYS_LGETXATTR, looked),
		onPath(unix.SYS_LISTXATTR, looked),
		onPath(unix.SYS_LLISTXATTR, looked),
		onPath(unix.SYS_CHDIR, looked).that(changesFolder),
		call{number: unix.SYS_FCHDIR, effect: changesFolder},
		call{number: unix.SYS_GETDENTS64, paths: [2]operand{{0, none, action.Listed}}},

		onPath(unix.SYS_EXECVE, action.Executed).that(executes),
		onPathAt(unix.SYS_EXECVEAT, action.Executed).that(executes),

		onPathAt(unix.SYS_MKDIRAT, written).that(makesFolder),
		onPathAt(unix.SYS_MKNODAT, written),
		onPathAt(unix.SYS_UNLINKAT, written),
		onPathAt(unix.SYS_FCHMODAT, written),
		onPathAt(unix.SYS_FCHMODAT2, written),
		onPathAt(unix.SYS_FCHOWNAT, written),
		onPathAt(unix.SYS_UTIMENSAT, written),
		onPathAt(unix.SYS_SETXATTRAT, written),
		onPathAt(unix.SYS_REMOVEXATTRAT, written),
		onPathAt(unix.SYS_FILE_SETATTR, written),
		onPath(unix.SYS_TRUNCATE, read|written),
		onPath(unix.SYS_SETXATTR, written),
		onPath(unix.SYS_LSETXATTR, written),
		onPath(unix.SYS_REMOVEXATTR, written),
		onPath(unix.SYS_LREMOVEXATTR, written),
		call{number: unix.SYS_SYMLINKAT, paths: [2]operand{{1, 2, written}}},
		// What is linked or renamed lends its content to the new name.
		call{number: unix.SYS_LINKAT, paths: [2]operand{{0, 1, read}, {2, 3, written}}},
		call{number: unix.SYS_RENAMEAT, paths: [2]operand{{0, 1, read | written}, {2, 3, written}}},
		call{number: unix.SYS_RENAMEAT2, paths: [2]operand{{0, 1, read | written}, {2, 3, written}}},
	)
	for _, number := range []uint32{
		unix.SYS_IO_URING_SETUP, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_CHROOT, unix.SYS_PIVOT_ROOT, unix.SYS_SETNS,
		unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_MOVE_MOUNT, unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR, unix.SYS_FSMOUNT,
	} {
		calls = append(calls, call{number: number, effect: escapes})
	}
	return calls
}

// openUse is what opening a file with these flags amounts to.
func openUse(flags uint64) action.Use {
	const fresh = unix.O_CREAT | unix.O_EXCL
	switch {
	case flags&(unix.O_PATH|unix.O_DIRECTORY) != 0: // O_TMPFILE includes O_DIRECTORY.
		return looked
	case flags&unix.O_TRUNC != 0, flags&fresh == fresh, flags&unix.O_ACCMODE == unix.O_WRONLY:
		return written
	case flags&(unix.O_ACCMODE|unix.O_CREAT) != unix.O_RDONLY:
		return read | written
	}
	return read
}
