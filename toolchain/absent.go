package toolchain

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxExactMisses is how many candidates in one missing folder under the build
// folder are listed one by one.
const maxExactMisses = 200

// Lookups repeats a tool's searches for files, and collects the candidates
// that were not there. It serves one command, and is not for concurrent use.
type Lookups struct {
	dir     string
	exists  map[string]bool
	missing map[string]string
	// misses holds failed candidates under the outermost missing part of each.
	misses map[string]map[string]bool
}

// NewLookups starts the searches of a command that ran in dir.
func NewLookups(dir string) *Lookups {
	return &Lookups{
		dir:     strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator),
		exists:  map[string]bool{},
		missing: map[string]string{},
		misses:  map[string]map[string]bool{},
	}
}

// Found notes that a file at an absolute path is known to exist.
func (l *Lookups) Found(path string) { l.exists[path] = true }

// IsFile reports whether something other than a folder is at an absolute path.
func (l *Lookups) IsFile(path string) bool {
	exists, known := l.exists[path]
	if !known {
		if l.missingFolder(Folder(path)) == "" {
			info, err := os.Stat(path)
			exists = err == nil && !info.IsDir()
		}
		l.exists[path] = exists
	}
	return exists
}

// Depend notes that it matters whether anything is at an absolute path.
func (l *Lookups) Depend(path string) {
	outermost := l.missingFolder(Folder(path))
	if outermost == "" {
		outermost = path
	}
	if l.misses[outermost] == nil {
		l.misses[outermost] = map[string]bool{}
	}
	l.misses[outermost][path] = true
}

// Absent lists the paths given to Depend, sorted. A missing folder stands for
// all the candidates in it, which keeps the list short. That is avoided under
// the command's folder, where a later step may make the folder for other files
// and so cause a needless second run.
func (l *Lookups) Absent() []string {
	var absent []string
	for outermost, paths := range l.misses {
		if strings.HasPrefix(outermost, l.dir) && len(paths) <= maxExactMisses {
			absent = slices.AppendSeq(absent, maps.Keys(paths))
		} else {
			absent = append(absent, outermost)
		}
	}
	slices.Sort(absent)
	return absent
}

// missingFolder returns the outermost part of folder that does not exist, or ""
// if all of it does.
func (l *Lookups) missingFolder(folder string) string {
	outermost, known := l.missing[folder]
	if known {
		return outermost
	}
	if parent := Folder(folder); len(parent) < len(folder) {
		if outermost = l.missingFolder(parent); outermost == "" {
			if _, err := os.Stat(folder); os.IsNotExist(err) {
				outermost = folder
			}
		}
	}
	l.missing[folder] = outermost
	return outermost
}

// Folder is the folder of an absolute path. Unlike filepath.Dir it keeps "..".
func Folder(path string) string {
	root := min(len(filepath.VolumeName(path))+1, len(path))
	end := len(path)
	for end > root && !os.IsPathSeparator(path[end-1]) {
		end--
	}
	for end > root && os.IsPathSeparator(path[end-1]) {
		end--
	}
	return path[:end]
}
