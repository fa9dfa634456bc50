package ninjalog

import "fmt"

// Missing is the modification time of a file that does not exist.
const Missing = 0

// ModTime returns a file's modification time in the unit of the logs, which is
// ninja's on each system, or Missing.
func ModTime(path string) (int64, error) {
	modTime, err := statModTime(path)
	if err != nil {
		return Missing, fmt.Errorf("stat(%s): %w", path, err)
	}
	return modTime, nil
}
