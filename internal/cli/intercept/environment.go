// Package intercept runs a command so that Saggar does its builds.
package intercept

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/toolchain"
)

// Folder returns where Environment's files can go. That is the home, unless its
// path holds what PATH, PYTHONPATH or CMake would take for a separator.
func Folder(home string) (string, error) {
	separators := ";\n"
	if runtime.GOOS != "windows" {
		separators += `:\`
	}
	if home == "" {
		return "", disk.ErrNoHome
	}
	at := strings.IndexAny(home, separators)
	if at < 0 {
		return home, nil
	}
	if other, err := os.UserCacheDir(); err == nil && !strings.ContainsAny(other, separators) {
		return filepath.Join(other, "saggar"), nil
	}
	return "", fmt.Errorf("its path holds %q, which a search path cannot; set SAGGAR_HOME to another folder", home[at])
}

// Environment returns env with what leads a command's builds to this program.
// The files that it takes go in home, as Folder gives it, where they outlast the
// command: CMake stores ninja's path.
func Environment(home, command string, env []string) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ninja, err := installNinja(home, self, toolchain.Getenv(env, "PATH"))
	if err != nil {
		return nil, err
	}
	hook, err := installHook(filepath.Join(home, "python"))
	if err != nil {
		return nil, err
	}
	forMake, err := makeHook(home, toolchain.Getenv(env, "MAKEFILES"))
	if err != nil {
		return nil, err
	}
	env = toolchain.Setenv(env, forMake...)
	prepend := func(name, folder string) string {
		if old := toolchain.Getenv(env, name); old != "" {
			folder += string(filepath.ListSeparator) + old
		}
		return name + "=" + folder
	}
	env = toolchain.Setenv(env, prepend("PATH", filepath.Dir(ninja)), prepend("PYTHONPATH", hook),
		"NINJA="+ninja, "SAGGAR_RUN_NINJA="+ninja, "SAGGAR_PROGRAM="+self)
	// A script that calls cmake may go on to call make, so it keeps its generator.
	if toolchain.ProgramName(command) == "cmake" {
		env = toolchain.Setenv(env, "CMAKE_GENERATOR="+cmp.Or(toolchain.Getenv(env, "CMAKE_GENERATOR"), "Ninja"))
	}
	return env, nil
}
