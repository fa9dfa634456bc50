// Package pytool finds out about tools that are Python packages. Installers give each
// build its own copy of one, so only the package's files tell what it is.
package pytool

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// Variables are those that decide which modules Python finds, and what they do.
func Variables() driver.Variables {
	return driver.Variables{
		Keyed: []string{
			"PYTHONPATH", "PYTHONHOME", "PYTHONPLATLIBDIR", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONSAFEPATH", "PYTHONHASHSEED",
			"PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONDEVMODE", "PYTHONUTF8", "PYTHONIOENCODING", "PYTHONCOERCECLOCALE", "PYTHONINTMAXSTRDIGITS",
		},
		// The home counts by the search path that it leads to.
		Passed: []string{"HOME", "LD_LIBRARY_PATH", "DYLD_*", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"},
	}
}

// SearchPath returns the PYTHONPATH entry for a step, with some folders put first. It
// leaves out the hook of saggar run, which does nothing there, and whose folder would
// tie the result to one home.
func SearchPath(env []string, first ...string) string {
	callers := slices.DeleteFunc(filepath.SplitList(toolchain.Getenv(env, "PYTHONPATH")), func(folder string) bool {
		_, err := os.Stat(filepath.Join(folder, "_saggar_hook.py"))
		return err == nil
	})
	return "PYTHONPATH=" + strings.Join(slices.Concat(first, callers), string(filepath.ListSeparator))
}

// IsInterpreter reports whether a program has the name of one.
func IsInterpreter(program string) bool {
	name := toolchain.ProgramName(program)
	return strings.HasPrefix(name, "python") || strings.HasPrefix(name, "pypy")
}

var (
	// A path that is too long for a first line, or has a space, is left to the shell.
	shebang = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\A#! ?(?:/bin/sh\n'''exec' ["']?(/[^"'$\n]+?)["']? "\$0" "\$@"\n' '''|(/\S+)(?: -[sP]+)?)\n`)
	})
	launcherLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(#.*|import (re|sys)|if __name__ == .__main__.:|(el)?if sys\.argv\[0\]\.endswith\(.*\):|sys\.argv\[0\] = .*|sys\.exit\(\w+\(\)\)|)$`)
	})
)

// Interpreter returns the Python that a program is, or that runs it. A script must be
// the one that an installer writes to call a function of the module.
func Interpreter(program, module string) (python string, ok bool) {
	const largestLauncher = 8 << 10
	if IsInterpreter(program) {
		return program, runtime.GOOS != "windows" && !toolchain.IsScript(program)
	}
	text, _ := toolchain.ReadFile(program, largestLauncher)
	match := shebang().FindStringSubmatch(string(text))
	if match == nil {
		return "", false
	}
	body := string(text[len(match[0]):])
	project, _, _ := strings.Cut(module, ".")
	if !strings.HasPrefix(body, "# EASY-INSTALL-ENTRY-SCRIPT: '"+project+"=") {
		for line := range strings.Lines(body) {
			line = strings.TrimSpace(line)
			if imports := strings.HasPrefix(line, "from "+module+" import "); !imports && !launcherLine().MatchString(line) {
				return "", false
			}
		}
	}
	python = match[1] + match[2]
	return python, IsInterpreter(python) && !toolchain.IsScript(python)
}

// Package is an installed package, as an interpreter finds it.
type Package struct {
	// Python is the interpreter's version, and Prefixes are the folders of its installation.
	Python   string
	Prefixes []string
	// Path is the search path, without the folder of a script.
	Path []string
	// Folder holds the package's files.
	Folder string
}

const probeScript = `import sys
sys.path[:] = filter(None, sys.path)
import importlib.util, os
found = importlib.util.find_spec(sys.argv[1]).submodule_search_locations[0]
sys.stdout.buffer.write(os.fsencode("\0".join(["", sys.version, found, sys.prefix, sys.base_prefix] + sys.path)))`

// Find asks an interpreter about a package, without importing that. The error is
// driver.ErrNotMine if there is none.
func Find(ctx context.Context, python, name, dir string, env []string) (Package, error) {
	variables := Variables()
	output, err := toolchain.Probe(ctx, dir, toolchain.Select(env, slices.Concat(variables.Keyed, variables.Passed)), python, "-c", probeScript, name)
	fields := strings.Split(string(output), "\x00")
	if ctx.Err() != nil {
		return Package{}, ctx.Err()
	} else if err != nil || len(fields) < 6 || !filepath.IsAbs(fields[2]) {
		return Package{}, fmt.Errorf("%s has no package %s: %w", python, name, driver.ErrNotMine)
	}
	return Package{Python: fields[1], Folder: fields[2], Prefixes: fields[3:5], Path: fields[5:]}, nil
}

// Rivals are the places where another copy of the package would be found first.
func (p Package) Rivals() (paths []string) {
	for _, folder := range p.Path {
		if folder == filepath.Dir(p.Folder) {
			break
		}
		paths = append(paths, filepath.Join(folder, filepath.Base(p.Folder), "__init__.py"))
	}
	return paths
}
