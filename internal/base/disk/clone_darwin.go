package disk

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Clone gives the new, empty file temp the content of source without copying
// it, and reports whether the file system could. Later writes to either file do
// not reach the other. Afterwards temp may only be closed, and used by its name.
func Clone(temp, source *os.File) bool {
	// clonefile makes a file of its own, with the source's mode and times.
	clone := TempPath(filepath.Dir(temp.Name()))
	info, err := temp.Stat()
	if err != nil || unix.Fclonefileat(int(source.Fd()), unix.AT_FDCWD, clone, 0) != nil {
		return false
	}
	if os.Chmod(clone, info.Mode()) != nil || os.Chtimes(clone, info.ModTime(), info.ModTime()) != nil ||
		os.Rename(clone, temp.Name()) != nil {
		_ = os.Remove(clone)
		return false
	}
	return true
}
