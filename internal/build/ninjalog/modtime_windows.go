package ninjalog

import (
	"errors"
	"io/fs"
	"os"
	"time"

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
	return TimeOf(info.ModTime()), nil
}

// TimeOf returns the modification time of a file that exists, in the logs' unit.
func TimeOf(modified time.Time) int64 {
	units := windows.NsecToFiletime(modified.UnixNano())
	return int64(units.HighDateTime)<<32 + int64(units.LowDateTime) - ninjaEpoch
}

// keepOwner has nothing to do: a new file inherits the folder's access list.
func keepOwner(string, fs.FileInfo) {}
