package build

import (
	"errors"
	"fmt"

	"golang.org/x/sys/windows"
)

// lockName is a file that exists only while a build has it open.
const lockName = ".saggar_lock"

// folderLock is an open file that is shared with nobody.
type folderLock struct {
	file windows.Handle
	// id is the same by whatever path the folder was reached.
	id string
}

func openLock() (*folderLock, error) {
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	folder, err := windows.CreateFile(windows.StringToUTF16Ptr("."), 0, shareAll, nil,
		windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(folder) }()
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(folder, &info); err != nil {
		return nil, err
	}
	id := fmt.Sprintf("%x:%x:%x", info.VolumeSerialNumber, info.FileIndexHigh, info.FileIndexLow)
	return &folderLock{file: windows.InvalidHandle, id: id}, nil
}

// try is false while another process holds the lock.
func (l *folderLock) try() (bool, error) {
	var err error
	l.file, err = windows.CreateFile(windows.StringToUTF16Ptr(lockName), windows.GENERIC_WRITE, 0, nil,
		windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}

// coversAllHosts is true, since a file server enforces share modes for all its clients.
func (l *folderLock) coversAllHosts() bool { return true }

func (l *folderLock) close() {
	if l.file != windows.InvalidHandle {
		_ = windows.CloseHandle(l.file)
	}
}

// heldByAncestor cannot tell here, so only the environment does.
func (l *folderLock) heldByAncestor() bool { return false }
