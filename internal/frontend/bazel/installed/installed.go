// Package installed finds what a workspace takes from this machine rather than
// from its own files: Python and its packages, the CUDA toolkit, and protobuf.
package installed

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/saggar-build/saggar/internal/base/files"
)

// Library is how to compile and link against something that is installed. Its
// paths are absolute.
type Library struct {
	IncludeDirs []string `json:"include_dirs"`
	Defines     []string `json:"defines"`
	// Standard is the C++ standard that its headers need.
	Standard string `json:"standard"`
	// Libraries are files, and LibraryNames are for the linker to find.
	Libraries    []string `json:"libraries"`
	LibraryNames []string `json:"library_names"`
	RunPaths     []string `json:"run_paths"`
	// CompileFlags and LinkFlags are what pkg-config answered.
	CompileFlags []string `json:"compile_flags"`
	LinkFlags    []string `json:"link_flags"`
	// Program is set instead of the rest for a tool.
	Program string `json:"program"`
}

// Finder finds installed libraries. It is not safe for concurrent use.
type Finder struct {
	// Env is the caller's environment.
	Env []string
	// Dir is where programs with relative names are looked for.
	Dir string
	// Python names the interpreter. Empty is the first on PATH.
	Python string
	// CUDACompiler returns the path of the chosen nvcc.
	CUDACompiler func(context.Context) (string, error)
	// Memo keeps what Python and pkg-config said, so that a build with nothing to
	// do starts neither.
	Memo files.Memo

	python *python
}

// Find looks for a library by the name that a built-in BUILD file gives it.
func (f *Finder) Find(ctx context.Context, name string) (Library, error) {
	switch {
	case strings.HasPrefix(name, "python") || name == "pybind11" || strings.HasPrefix(name, "torch"):
		return f.pythonLibrary(ctx, name)
	case name == "protoc" || name == "protobuf":
		return f.protobuf(ctx, name)
	case strings.HasPrefix(name, "cuda"):
		return f.cuda(ctx, name)
	}
	return Library{}, fmt.Errorf("%q is not a library that Saggar can find", name)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
