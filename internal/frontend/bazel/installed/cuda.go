package installed

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/saggar-build/saggar/toolchain/cuda"
)

// cuda finds part of the toolkit that the chosen compiler belongs to.
func (f *Finder) cuda(ctx context.Context, name string) (Library, error) {
	compiler, err := f.CUDACompiler(ctx)
	if err != nil {
		return Library{}, err
	}
	if resolved, err := filepath.EvalSymlinks(compiler); err == nil {
		compiler = resolved
	}
	toolkit := cuda.ToolkitOf(compiler)
	switch name {
	case "cuda_headers":
		return cudaHeaders(toolkit)
	case "cuda_runtime":
		return cudaRuntime(toolkit)
	}
	name = strings.TrimPrefix(name, "cuda:")
	file, err := cudaLibrary(toolkit, "lib"+name+".so", name+".lib")
	return Library{Libraries: []string{file}, RunPaths: []string{filepath.Dir(file)}}, err
}

func cudaHeaders(toolkit cuda.Toolkit) (Library, error) {
	dirs := toolkit.IncludeDirs("cuda_runtime.h")
	if len(dirs) == 0 {
		return Library{}, fmt.Errorf("the CUDA toolkit in %s has no cuda_runtime.h", toolkit)
	}
	var library Library
	for _, dir := range dirs {
		if dir != systemHeaders {
			library.IncludeDirs = append(library.IncludeDirs, dir)
		}
	}
	return library, nil
}

func cudaLibrary(toolkit cuda.Toolkit, names ...string) (string, error) {
	if file, ok := toolkit.FindLibrary(names...); ok {
		return file, nil
	}
	return "", fmt.Errorf("the CUDA toolkit in %s has no %s", toolkit, names[0])
}

// cudaRuntime is static, as nvcc links it, so that what is built loads anywhere.
func cudaRuntime(toolkit cuda.Toolkit) (Library, error) {
	library := Library{LibraryNames: []string{"rt", "pthread", "dl"}}
	if device, ok := toolkit.FindLibrary("libcudadevrt.a", "cudadevrt.lib"); ok {
		library.Libraries = []string{device}
	}
	host, err := cudaLibrary(toolkit, "libcudart_static.a", "cudart_static.lib")
	library.Libraries = append(library.Libraries, host)
	if filepath.Ext(host) == ".lib" {
		library.LibraryNames = nil
	}
	return library, err
}
