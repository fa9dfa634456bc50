package known

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// NoBytecode keeps Python from writing its own cache, which would be an
// undeclared output of every generator that imports a module.
const NoBytecode = "PYTHONDONTWRITEBYTECODE=1"

// environment is what a step runs with.
type environment struct {
	// all is the whole environment, and keyed the part that is in the key.
	all, keyed []string
	// names are the caller's variables that keyed draws on.
	names []string
}

// pin builds the step's environment. One that is not sealed starts from the
// caller's, but is keyed in the same way.
func (w *work) pin() environment {
	caller := w.callerEnv()
	names := slices.Concat(w.engine.Settings.PassEnv, w.expanded)
	passed := driver.AlwaysPassed()
	var needed, planned []string
	for i, c := range w.calls {
		names = append(names, c.tool.Variables.Keyed...)
		passed = append(passed, c.tool.Variables.Passed...)
		needed, planned = append(needed, c.tool.Env...), append(planned, w.plans[i].Env...)
	}
	if w.isScript() {
		// Nothing says which programs a script will look for, or what it needs
		// to load them.
		names = append(names, "PATH", "LD_LIBRARY_PATH", "SOURCE_DATE_EPOCH")
		planned = []string{NoBytecode}
	}
	slices.Sort(names)
	env := environment{names: slices.Compact(names)}

	pwd := w.pwd
	if len(w.roots) > 0 {
		// The roots are real paths, and would miss the folder under another name.
		pwd = w.dir
	}
	env.keyed = toolchain.Select(caller, env.names)
	for _, entry := range slices.Concat(w.assignments, needed, planned, []string{"PWD=" + pwd}) {
		env.keyed = toolchain.Setenv(env.keyed, entry)
	}
	slices.Sort(env.keyed)

	base := caller
	if w.sealed {
		base = append(toolchain.Select(caller, passed), "PATH="+w.pinnedPath())
		if runtime.GOOS == "windows" {
			base = toolchain.Setenv(base, "TMP="+driver.Scratch, "TEMP="+driver.Scratch)
		} else {
			base = append(base, "TMPDIR="+driver.Scratch)
		}
	}
	env.all = toolchain.Setenv(base, env.keyed...)
	slices.Sort(env.all)
	return env
}

// searchedPrograms are the programs that the step finds through PATH.
func (w *work) searchedPrograms() []driver.Program {
	var programs []driver.Program
	for i, c := range w.calls {
		if name := c.args[0]; filepath.Base(name) == name {
			programs = append(programs, driver.Program{Name: name, Path: c.found.Path, OnPath: true})
		}
		for _, program := range slices.Concat(c.tool.Programs, w.plans[i].Programs) {
			if program.OnPath {
				programs = append(programs, program)
			}
		}
	}
	return programs
}

// pinnedPath keeps those of the caller's folders that hold the step's programs,
// in the caller's order, so that each search ends where it would have.
func (w *work) pinnedPath() string {
	programs := w.searchedPrograms()
	var folders []string
	add := func(folder string) {
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	for _, folder := range filepath.SplitList(toolchain.Getenv(w.engine.Env, "PATH")) {
		folder = filepath.Clean(toolchain.Abs(w.dir, folder))
		if slices.ContainsFunc(programs, func(p driver.Program) bool { return filepath.Dir(p.Path) == folder }) {
			add(folder)
		}
	}
	if runtime.GOOS == "windows" {
		add(filepath.Join(toolchain.Getenv(w.engine.Env, "SystemRoot"), "System32"))
	} else {
		add("/usr/bin")
		add("/bin")
	}
	return strings.Join(folders, string(filepath.ListSeparator))
}
