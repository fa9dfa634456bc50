// Package takeover runs a command so that Saggar does its builds.
package takeover

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/saggar-build/saggar/internal/disk"
	"github.com/saggar-build/saggar/toolchain"
)

// Environment returns env with what leads a command's builds to this program.
// The files that it takes go in home, where they outlast the command: CMake
// stores ninja's path.
func Environment(home, command string, env []string) ([]string, error) {
	if home == "" {
		return nil, disk.ErrNoHome
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ninja, err := installNinja(filepath.Join(home, "bin"), self)
	if err != nil {
		return nil, err
	}
	hook, err := installHook(filepath.Join(home, "python"))
	if err != nil {
		return nil, err
	}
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
