//go:build unix

package known

import (
	"io/fs"
	"syscall"
)

// umask can be read only by setting it, so that is done before anything makes a file.
var umask = func() fs.FileMode {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}()
