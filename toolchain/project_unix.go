//go:build unix

package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// hasUntrustedOwner reports whether a file's owner must not configure a build in
// dir. Trusted are root, the user, dir's owner, and the owner and group of the
// file's folder, unless that is one in which everybody keeps files.
func hasUntrustedOwner(path, dir string) bool {
	file, err := os.Lstat(path)
	if err != nil {
		return true
	}
	trusted := []int{0, os.Geteuid()}
	if info, err := os.Stat(dir); err == nil {
		trusted = append(trusted, owner(info))
	}
	if folder, err := os.Stat(filepath.Dir(path)); err == nil && folder.Mode()&fs.ModeSticky == 0 {
		const byGroup, byOthers = 0o020, 0o002
		if folder.Mode()&(byGroup|byOthers) == byGroup {
			return false
		}
		trusted = append(trusted, owner(folder))
	}
	return !slices.Contains(trusted, owner(file))
}

func owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }
