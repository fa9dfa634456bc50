package files

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

func lstat(path string) (Stamp, volume) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, windows.ERROR_INVALID_NAME):
		return Stamp{}, ""
	case err != nil:
		return Stamp{Kind: Other}, ""
	}
	stamp := Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano(), Kind: Other}
	switch {
	case info.Mode().IsRegular():
		stamp.Kind = File
	case info.IsDir():
		stamp.Kind = Folder
	default:
		// Junctions read as links too.
		if _, err := os.Readlink(path); err == nil {
			stamp.Kind = Symlink
		}
	}
	stamp.Changed = max(changeTime(path), stamp.Modified)
	return stamp, volumeOf(path)
}

// changeTime is NTFS's counterpart of ctime, or 0 where there is none.
func changeTime(path string) int64 {
	if len(path) >= windows.MAX_PATH && !strings.HasPrefix(path, `\\`) {
		path = `\\?\` + path
	}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, windows.FILE_READ_ATTRIBUTES, shareAll, nil, windows.OPEN_EXISTING,
		windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err != nil {
		return 0
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	var basic struct {
		created, accessed, written, changed windows.Filetime
		attributes                          uint64
	}
	err = windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	if err != nil || basic.changed == (windows.Filetime{}) {
		return 0
	}
	return basic.changed.Nanoseconds()
}
