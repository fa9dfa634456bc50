package toolchain

import (
	"path/filepath"
	"strings"
)

// IsTorchInclude reports whether a folder is PyTorch's, whose headers take a
// compiler several times the usual memory.
func IsTorchInclude(dir string) bool {
	return strings.Contains(filepath.ToSlash(dir), "torch/include")
}
