package files

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

// volume is a drive or a share, by its name.
type volume string

func volumeOf(path string) volume {
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(path)
	}
	return volume(Fold(filepath.VolumeName(path)))
}

// isLocal reports whether this machine is known to date a folder's files.
func isLocal(folder string) bool {
	root, err := windows.UTF16PtrFromString(string(volumeOf(folder)) + `\`)
	return err == nil && windows.GetDriveType(root) != windows.DRIVE_REMOTE
}
