package toolchain

import (
	"os"
	"path/filepath"
)

// FindProjectFile returns the nearest regular file of a name at or above dir,
// which is absolute, or "". It passes over those that another user has put in a
// folder above, such as /tmp, and returns them as strangers.
func FindProjectFile(dir, name string) (path string, strangers []string) {
	for at := dir; ; at = filepath.Dir(at) {
		path = filepath.Join(at, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			if !isStrangers(path, dir) {
				return path, strangers
			}
			strangers = append(strangers, path)
		}
		if at == filepath.Dir(at) {
			return "", strangers
		}
	}
}
