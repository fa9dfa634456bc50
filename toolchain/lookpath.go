package toolchain

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// LookPath finds a program as a process started in dir with env would. The
// result is absolute, with symlinks unresolved.
func LookPath(name, dir string, env []string) (string, bool) {
	if strings.ContainsAny(name, "/"+string(filepath.Separator)) {
		return executable(Abs(dir, name))
	}
	folders := filepath.SplitList(Getenv(env, "PATH"))
	if runtime.GOOS == "windows" {
		folders = append([]string{dir}, folders...)
	}
	for _, folder := range folders {
		if path, ok := executable(Abs(Abs(dir, folder), name)); ok {
			return path, true
		}
	}
	return "", false
}

// Abs resolves path against dir. Unlike filepath.Join it keeps "..", whose
// meaning depends on the symlinks before it.
func Abs(dir, path string) string {
	switch {
	case filepath.IsAbs(path):
		return path
	case path == "" || path == ".":
		return dir
	case runtime.GOOS == "windows":
		if os.IsPathSeparator(path[0]) {
			return filepath.Join(filepath.VolumeName(dir), path)
		}
		return filepath.Join(dir, path)
	}
	return strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(path, "./")
}

// ProgramName is the form of a program's path that driver.Info.Programs match.
func ProgramName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}

// InstallPrefix returns the prefix that a clean folder of programs is installed
// under, as /opt/gcc for /opt/gcc/bin. Only a folder named bin has one.
func InstallPrefix(folder string) (prefix string, ok bool) {
	return filepath.Dir(folder), filepath.Base(folder) == "bin"
}

func executable(path string) (string, bool) {
	if runtime.GOOS != "windows" {
		info, err := os.Stat(path)
		return path, err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
	}
	for _, candidate := range []string{path + ".exe", path} {
		if info, err := os.Stat(candidate); err == nil && !info.IsDir() && filepath.Ext(candidate) != "" {
			return candidate, true
		}
	}
	return "", false
}
