// Package cuda knows where a CUDA toolkit keeps its files. NVIDIA's installers,
// its wheels, conda and Debian each lay one out differently.
package cuda

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Toolkit is a toolkit's top folder, which CUDA_HOME names.
type Toolkit string

// wheelFolder, with a major version after it, is where pip installs a toolkit.
const wheelFolder = "nvidia/cu"

// WheelPattern matches the toolkits in a site-packages folder.
const WheelPattern = wheelFolder + "[0-9]*"

// InSitePackages returns where pip installs a major version of the toolkit.
func InSitePackages(sitePackages, major string) Toolkit {
	return Toolkit(filepath.Join(sitePackages, wheelFolder+major))
}

// ToolkitOf returns the toolkit of a program such as nvcc. It follows no symlink.
func ToolkitOf(program string) Toolkit { return Toolkit(filepath.Dir(filepath.Dir(program))) }

// Program returns the path of one of the toolkit's programs, installed or not.
func (t Toolkit) Program(name string) string { return filepath.Join(string(t), "bin", name) }

// HasCompiler reports whether nvcc is installed in it.
func (t Toolkit) HasCompiler() bool {
	return exists(t.Program("nvcc")) || exists(t.Program("nvcc.exe"))
}

// WheelLibrary returns the path of a library in a toolkit from pip, installed or not.
func (t Toolkit) WheelLibrary(name string) string { return filepath.Join(string(t), "lib", name) }

// IncludeDirs returns the include folder that has a header, followed by that of
// CCCL if it is separate. It returns nothing if the header is not installed.
func (t Toolkit) IncludeDirs(header string) []string {
	for _, dir := range t.folders("include") {
		if !exists(filepath.Join(dir, header)) {
			continue
		}
		if cccl := filepath.Join(dir, "cccl"); exists(cccl) {
			return []string{dir, cccl}
		}
		return []string{dir}
	}
	return nil
}

// FindLibrary finds a library by one of its file names, which may have a version after it.
func (t Toolkit) FindLibrary(names ...string) (string, bool) {
	multiarch := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH] + "-linux-gnu"
	for _, dir := range t.folders("lib64", "lib", "lib/x64", "lib/"+multiarch) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			for _, name := range names {
				if entry.Name() == name || strings.HasPrefix(entry.Name(), name+".") {
					return filepath.Join(dir, entry.Name()), true
				}
			}
		}
	}
	return "", false
}

// folders lists each name under every target, and then at the top.
func (t Toolkit) folders(names ...string) []string {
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

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
