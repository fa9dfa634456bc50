//go:build unix

package build

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/saggar-build/saggar/internal/base/process"
)

// folderLock is a lock on the folder itself, which needs no file and no right
// to write.
type folderLock struct {
	fd int
	// id is the same by whatever path the folder was reached.
	id string
}

func openLock() (*folderLock, error) {
	fd, err := unix.Open(".", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return &folderLock{fd: fd, id: fileID(".")}, nil
}

func fileID(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return ""
	}
	return fmt.Sprintf("%x:%x", stat.Dev, stat.Ino)
}

// try is false while another process holds the lock. It fails where there are no locks.
func (l *folderLock) try() (bool, error) {
	err := unix.Flock(l.fd, unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func (l *folderLock) close() { _ = unix.Close(l.fd) }

// heldByAncestor finds the build above a step that cleared its environment, as
// sudo does, or above flock(1). It needs Linux's /proc.
func (l *folderLock) heldByAncestor() bool {
	for pid := range process.Ancestors() {
		process := "/proc/" + strconv.Itoa(pid)
		descriptors, _ := os.ReadDir(process + "/fd")
		for _, descriptor := range descriptors {
			info, _ := os.ReadFile(process + "/fdinfo/" + descriptor.Name())
			if bytes.Contains(info, []byte("FLOCK")) && fileID(process+"/fd/"+descriptor.Name()) == l.id {
				return true
			}
		}
	}
	return false
}
