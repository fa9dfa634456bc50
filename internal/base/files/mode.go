package files

import (
	"io/fs"
	"os"
	"runtime"
)

// ModeOf is 0 for what is not there.
func ModeOf(path string) fs.FileMode {
	info, err := os.Lstat(path)
	if err != nil {
		return 0
	}
	return info.Mode()
}

// HasUsualMode reports whether a file, program or folder has the permissions that
// the umask leaves a new one.
func HasUsualMode(path string) bool {
	mode, usual := ModeOf(path), fs.FileMode(0o666)
	if mode&0o100 != 0 {
		usual = 0o777
	}
	return runtime.GOOS == "windows" || mode.Perm() == usual&^Umask
}
