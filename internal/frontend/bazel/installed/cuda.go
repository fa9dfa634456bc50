package installed

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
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
	t := toolkit(filepath.Dir(filepath.Dir(compiler)))
	switch name {
	case "cuda_headers":
		return t.headers()
	case "cuda_runtime":
		return t.runtime()
	}
	return t.sharedLibrary(strings.TrimPrefix(name, "cuda:"))
}

// toolkit is the folder above nvcc's. NVIDIA's installers, its wheels, conda and
// Debian each lay it out differently.
type toolkit string

func (t toolkit) folders(names ...string) []string {
	var folders []string
	targets, _ := os.ReadDir(filepath.Join(string(t), "targets"))
	for _, name := range names {
		for _, target := range targets {
			folders = append(folders, filepath.Join(string(t), "targets", target.Name(), name))
		}
		folders = append(folders, filepath.Join(string(t), name))
	}
	return folders
}

func (t toolkit) headers() (Library, error) {
	for _, dir := range t.folders("include") {
		if !exists(filepath.Join(dir, "cuda_runtime.h")) {
			continue
		}
		var library Library
		for _, dir := range []string{dir, filepath.Join(dir, "cccl")} {
			if exists(dir) && dir != systemHeaders {
				library.IncludeDirs = append(library.IncludeDirs, dir)
			}
		}
		return library, nil
	}
	return Library{}, fmt.Errorf("the CUDA toolkit in %s has no cuda_runtime.h", t)
}

// file finds a library by one of its names, which may have a version after it.
func (t toolkit) file(names ...string) (string, error) {
	multiarch := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH] + "-linux-gnu"
	for _, dir := range t.folders("lib64", "lib", "lib/x64", "lib/"+multiarch) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			for _, name := range names {
				if entry.Name() == name || strings.HasPrefix(entry.Name(), name+".") {
					return filepath.Join(dir, entry.Name()), nil
				}
			}
		}
	}
	return "", fmt.Errorf("the CUDA toolkit in %s has no %s", t, names[0])
}

// runtime is static, as nvcc links it, so that what is built loads anywhere.
func (t toolkit) runtime() (Library, error) {
	library := Library{LibraryNames: []string{"rt", "pthread", "dl"}}
	if device, err := t.file("libcudadevrt.a", "cudadevrt.lib"); err == nil {
		library.Libraries = []string{device}
	}
	host, err := t.file("libcudart_static.a", "cudart_static.lib")
	library.Libraries = append(library.Libraries, host)
	if filepath.Ext(host) == ".lib" {
		library.LibraryNames = nil
	}
	return library, err
}

func (t toolkit) sharedLibrary(name string) (Library, error) {
	file, err := t.file("lib"+name+".so", name+".lib")
	return Library{Libraries: []string{file}, RunPaths: []string{filepath.Dir(file)}}, err
}
