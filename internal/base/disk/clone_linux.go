package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// Clone gives the new, empty file temp the content of source without copying
// it, and reports whether the file system could. Later writes to either file do
// not reach the other. Afterwards temp may only be closed, and used by its name.
func Clone(temp, source *os.File) bool {
	return unix.IoctlFileClone(int(temp.Fd()), int(source.Fd())) == nil
}
