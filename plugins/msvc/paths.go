package msvc

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// pathSet lists paths once each, in the order of their arrival.
type pathSet struct {
	paths []string
	seen  map[string]bool
}

// add takes paths for one on Windows if only case or the kind of slash differs.
func (s *pathSet) add(path string) {
	key := path
	if onWindows {
		key = strings.ToLower(filepath.Clean(path))
	}
	if s.seen[key] {
		return
	}
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	s.seen[key] = true
	s.paths = append(s.paths, path)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// folderList splits a variable such as INCLUDE, which has semicolons on every
// host.
func folderList(env []string, variable string) []string {
	return strings.FieldsFunc(toolchain.Getenv(env, variable), func(r rune) bool { return r == ';' })
}

func hasExtension(path, extension string) bool {
	return strings.EqualFold(filepath.Ext(path), extension)
}

func withExtension(path, extension string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + extension
}

// outputName applies the rule that /Fo and its kin share: an empty value or a
// folder takes the input's name, and a name without an extension gets one.
func outputName(value, input, extension string) string {
	switch {
	case value == "" || os.IsPathSeparator(value[len(value)-1]):
		return value + withExtension(filepath.Base(input), extension)
	case filepath.Ext(value) == "":
		return value + extension
	}
	return value
}

// sideOutput is optional, so that a version of a tool that does not write it
// still builds.
func sideOutput(path string) driver.Output { return driver.Output{Path: path, Optional: true} }

// subfolders returns the folders below root that match a pattern. The root may
// itself hold the characters of a pattern.
func subfolders(root, pattern string) []string {
	matches, _ := fs.Glob(os.DirFS(root), pattern) // The patterns are constants.
	var dirs []string
	for _, match := range matches {
		if dir := filepath.Join(root, match); !isFile(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
