package cuda

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// firstMergedWheels is the major version from which a toolkit's wheels share a folder.
const firstMergedWheels = 13

// HasCompilerWheel reports whether pip can install nvcc for a major version. The
// earlier wheels of that name hold only ptxas.
func HasCompilerWheel(major string) bool {
	number, _ := strconv.Atoi(major)
	return number >= firstMergedWheels
}

// Wheels returns the folders of NVIDIA's wheels for a major version, each with its own
// include and lib.
func Wheels(sitePackages, major string) (folders []Toolkit) {
	merged := InSitePackages(sitePackages, major)
	parent := filepath.Dir(string(merged))
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		folder := Toolkit(filepath.Join(parent, entry.Name()))
		switch {
		case folder == merged:
			folders = slices.Insert(folders, 0, folder)
		case folder.IsFromWheels():
		// Beside these, an earlier torch may have left the wheels of its toolkit.
		case !HasCompilerWheel(major), slices.Contains([]string{"cudnn", "cusparselt", "nccl", "nvshmem"}, entry.Name()):
			folders = append(folders, folder)
		}
	}
	return folders
}

// IsFromWheels reports whether pip has installed the toolkit.
func (t Toolkit) IsFromWheels() bool {
	parent, name := filepath.Split(filepath.Clean(string(t)))
	matched, _ := path.Match(WheelPattern, filepath.Base(parent)+"/"+name)
	return matched
}

// Parts returns the folders whose include and lib are only the toolkit's own. The top
// of a conda environment, or /usr, is not one.
func (t Toolkit) Parts() []Toolkit {
	if t.IsFromWheels() {
		return []Toolkit{t}
	}
	var parts []Toolkit
	for _, target := range map[string][]string{"amd64": {"x86_64-linux"}, "arm64": {"sbsa-linux", "aarch64-linux"}}[runtime.GOARCH] {
		if folder := filepath.Join(string(t), "targets", target); exists(folder) {
			parts = append(parts, Toolkit(folder))
		}
	}
	return parts
}

var libraryPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^lib(.+)\.(a|so(\.\d+)*)$`) })

// Libraries returns the file that stands for each name in a part's lib folder, as
// libcudart.so.13 for "cudart". A shared library wins, as it does for a linker.
func (t Toolkit) Libraries() map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(t.WheelLibrary(""))
	for _, entry := range entries {
		// They are in order, so .a comes first, and then the shortest version.
		if match := libraryPattern().FindStringSubmatch(entry.Name()); match != nil && (files[match[1]] == "" || strings.HasSuffix(files[match[1]], ".a")) {
			files[match[1]] = t.WheelLibrary(entry.Name())
		}
	}
	return files
}
