package launcher

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/process"
	"github.com/saggar-build/saggar/internal/build/relay"
	"github.com/saggar-build/saggar/internal/cli/intercept"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
	"github.com/saggar-build/saggar/toolchain"
)

// This file tells the commands that go straight to the compiler, whatever a driver
// would say of them.

// nestedVariable reaches a compiler wrapper, which may come to Saggar again.
const nestedVariable = "SAGGAR_IN_STEP"

// isNested reports whether this process is part of a step, which is cached and
// recorded as a whole, or of a configure script.
//
// A script's tests are many, small and often meant to fail. Saggar would make each
// slower, and could spare few.
func isNested(env []string) bool {
	if toolchain.Getenv(env, nestedVariable) != "" {
		return true
	}
	for pid := range process.AncestorsInSession() {
		if args := process.Args(pid); sandbox.IsHelper(args) || intercept.IsConfigure(args) {
			return true
		}
	}
	return false
}

// isProbe knows the tests of autoconf, CMake and Meson by their names.
func isProbe(args []string, dir string) bool { return namesProbe(args) || isProbeFolder(dir) }

func isProbeFolder(dir string) bool {
	dir = filepath.ToSlash(dir)
	return relay.IsProbe(dir) || strings.Contains(dir, "/meson-private") || strings.Contains(dir, "/CMakeFiles/") && strings.Contains(dir, "/CompilerId")
}

func namesProbe(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasPrefix(filepath.Base(arg), "conftest.") || isProbeFolder(filepath.Dir(arg)) && toolchain.IsSource(arg)
	})
}

// usesOwnStreams reports whether a command may name a descriptor of this process,
// which a step would not have, and which cannot be read twice.
func usesOwnStreams(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return slices.ContainsFunc([]string{"/dev/std", "/dev/fd/", "/dev/tty", "/proc/self/"}, func(path string) bool {
			// Before it may come an option, but no folder.
			before, _, found := strings.Cut(arg, path)
			return found && !strings.Contains(before, "/")
		})
	})
}
