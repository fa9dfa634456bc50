package toolchain

import (
	"os"
	"path/filepath"
)

// FindProjectFile returns the nearest regular file of a name at or above dir,
// which is absolute, or "". It passes over those that another user has put in a
// folder above, such as /tmp, and returns them as untrusted.
func FindProjectFile(dir, name string) (path string, untrusted []string) {
	for at := dir; ; at = filepath.Dir(at) {
		path = filepath.Join(at, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			if !hasUntrustedOwner(path, dir) {
				return path, untrusted
			}
			untrusted = append(untrusted, path)
		}
		if at == filepath.Dir(at) {
			return "", untrusted
		}
	}
}
