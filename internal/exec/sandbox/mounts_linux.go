package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// stagingRoot is where a helper mounts the root of a confined action, in its own mount
// namespace. It is a folder that always exists and that no step needs.
const stagingRoot = "/proc/fs"

// detachMounts keeps what a new namespace mounts from reaching the old one.
func detachMounts() error {
	return mount("", "/", "", unix.MS_REC|unix.MS_SLAVE)
}

// probeConfinement makes a small view in a mount namespace of its own.
func probeConfinement() error {
	verdict := make(chan error)
	go func() {
		runtime.LockOSThread() // The thread, and so the namespace, ends with us.
		verdict <- func() error {
			if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
				return fmt.Errorf("mount namespaces are unavailable: %w", err)
			}
			if err := detachMounts(); err != nil {
				return err
			}
			if err := mountMemory(""); err != nil {
				return err
			}
			return setReadOnly(stagingRoot)
		}()
	}()
	return <-verdict
}

// place puts one real entry under stagingRoot, in an in-memory folder.
func place(path string, entry entry) error {
	var err error
	switch {
	case entry.target != "":
		return os.Symlink(entry.target, stagingRoot+path)
	case entry.folder:
		err = unix.Mkdir(stagingRoot+path, 0o755)
	default:
		err = unix.Mknod(stagingRoot+path, unix.S_IFREG, 0)
	}
	if err != nil {
		return &fs.PathError{Op: "making room for", Path: path, Err: err}
	}
	if err := mount(path, stagingRoot+path, "", unix.MS_BIND|unix.MS_REC); err != nil {
		_ = os.Remove(stagingRoot + path)
		return err
	}
	if path == "/proc" {
		return nil // Processes write to their own entries.
	}
	return setReadOnly(stagingRoot + path)
}

// mountMemory covers a folder under stagingRoot with an empty one in memory.
func mountMemory(folder string) error {
	return mount("saggar", stagingRoot+folder, "tmpfs", 0)
}

func mount(source, target, kind string, flags uintptr) error {
	options := ""
	if kind != "" {
		options = "mode=755"
	}
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return &fs.PathError{Op: "mounting", Path: target, Err: err}
	}
	return nil
}

// setReadOnly applies to a mount and to all mounts within it.
func setReadOnly(target string) error {
	err := unix.MountSetattr(unix.AT_FDCWD, target, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	if err == unix.ENOSYS {
		return errors.New("confining needs Linux 5.12 or later")
	} else if err != nil {
		return &fs.PathError{Op: "protecting", Path: target, Err: err}
	}
	return nil
}
