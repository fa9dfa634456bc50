//go:build unix

package files

import (
	"io/fs"
	"syscall"
)

// Umask can be read only by setting it, so that is done before anything makes a file.
var Umask = func() fs.FileMode {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}()
