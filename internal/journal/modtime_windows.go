package journal

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// ninja counts in the file system's units of 100 ns, from about the year 2000.
const ninjaEpoch = 12622770400 * 10_000_000

func statModTime(path string) (int64, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, windows.ERROR_INVALID_NAME) || errors.Is(err, windows.ERROR_DIRECTORY) {
		return Missing, nil
	}
	if err != nil {
		return Missing, errors.Unwrap(err)
	}
	data, ok := info.Sys().(*syscall.Win32FileAttributeData)
	if !ok {
		return Missing, errors.ErrUnsupported
	}
	return int64(data.LastWriteTime.HighDateTime)<<32 + int64(data.LastWriteTime.LowDateTime) - ninjaEpoch, nil
}

// keepOwner has nothing to do: a new file inherits the folder's access list.
func keepOwner(string, fs.FileInfo) {}
