package toolchain

import (
	"path/filepath"
	"slices"
	"strings"
)

// IsSource reports whether a path has the suffix of a C, C++, Objective-C or CUDA source.
func IsSource(path string) bool {
	return slices.Contains([]string{".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".m", ".mm", ".cu"}, strings.ToLower(filepath.Ext(path)))
}
