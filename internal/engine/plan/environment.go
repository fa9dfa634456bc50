package plan

import (
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/toolchain"
)

// NoBytecode keeps Python from writing its own cache, which would be an
// undeclared output of every generator that imports a module.
const NoBytecode = "PYTHONDONTWRITEBYTECODE=1"

// preloadVariables make the dynamic loader put libraries into every program.
func preloadVariables() []string { return []string{"LD_PRELOAD", "LD_AUDIT", "DYLD_INSERT_LIBRARIES"} }

// localeVariables decide the language of messages and listings, how text is
// converted, and how times are written. They are keyed, but as under ninja a
// change of them makes no step out of date.
func localeVariables() []string {
	return []string{"LANG", "LANGUAGE", "LC_*", "LOCPATH", "NLSPATH", "TZ", "TZDIR"}
}

// unseal gives a step what it would have under ninja, because it runs code that
// may read any variable or ask any server.
func (n *Node) unseal(why string) {
	if n.UnknownCode == "" {
		n.UnknownCode, n.Uncacheable, n.Sealed = why, why, false
		n.Planner.Notify(why + ", so its steps keep your environment and network, and are not cached")
	}
}

// buildsOn reports whether unknown code would find an output's old content under
// ninja, as it does unless the command removes that first.
func (n *Node) buildsOn(output string) bool {
	return n.UnknownCode != "" && !slices.ContainsFunc(n.removals, func(path string) bool { return toolchain.SameFile(path, output) })
}

// Offline reports whether the step loses the network. One whose result is never
// stored has no need to, and is spared the user namespace, in which files have other owners.
func (n *Node) Offline() bool {
	stored := (n.Observe || !n.IsScript()) && !slices.ContainsFunc(n.Plans, func(plan driver.Plan) bool { return plan.Uncacheable != "" })
	return n.Sealed && (stored || n.Planner.Settings.Hermetic == config.HermeticStrict)
}

func (n *Node) unsealForPreloads() {
	for _, name := range preloadVariables() {
		if libraries := strings.Trim(toolchain.Getenv(n.callerEnv(), name), " :"); libraries != "" {
			n.unseal("no driver knows " + libraries + ", which " + name + " loads")
		}
	}
}

// Environment is what a step runs with.
type Environment struct {
	// All is the whole environment, and Keyed the part that is in the key.
	All, Keyed []string
	// names are the caller's variables whose change makes the step out of date.
	names []string
	// Influences are for the keyed variables that count only by their effect.
	Influences []driver.Influence
}

// pin builds the step's environment. One that is not sealed starts from the
// caller's, but is keyed in the same way.
func (n *Node) pin() Environment {
	caller := n.callerEnv()
	names := slices.Concat(n.Planner.Settings.PassEnv, n.expanded, preloadVariables())
	passed := driver.AlwaysPassed()
	var needed, planned []string
	for i, c := range n.Calls {
		names = append(names, c.Tool.Variables.Keyed...)
		passed = append(passed, c.Tool.Variables.Passed...)
		needed, planned = append(needed, c.Tool.Env...), append(planned, n.Plans[i].Env...)
	}
	if n.IsScript() {
		// Nothing says which programs a script will look for, or what it needs
		// to load them.
		names = append(names, "PATH", "LD_LIBRARY_PATH", "SOURCE_DATE_EPOCH")
		if inv := n.Invocation; !inv.WithholdsNamed {
			names = append(names, mentionedVariables(inv.Command+"\n"+inv.ResponseContent, caller)...)
		}
		planned = []string{NoBytecode}
	}
	slices.Sort(names)
	env := Environment{names: slices.Compact(names), Influences: n.influences(slices.Concat(n.assignments, needed, planned))}

	pwd := n.PWD
	if len(n.Roots)+len(n.Mapping) > 0 {
		// The roots are real paths, and would miss the folder under another name.
		pwd = n.Dir
	}
	env.Keyed = toolchain.Select(caller, slices.Concat(env.names, localeVariables()))
	for _, entry := range slices.Concat(n.assignments, needed, []string{"PWD=" + pwd}, planned) {
		env.Keyed = toolchain.Setenv(env.Keyed, entry)
	}
	slices.Sort(env.Keyed)

	base := caller
	if n.Sealed {
		base = append(toolchain.Select(caller, passed), "PATH="+n.pinnedPath())
		if runtime.GOOS == "windows" {
			base = toolchain.Setenv(base, "TMP="+driver.Scratch, "TEMP="+driver.Scratch)
		} else {
			base = append(base, "TMPDIR="+driver.Scratch)
		}
	}
	env.All = toolchain.Setenv(base, env.Keyed...)
	slices.Sort(env.All)
	if flags := withoutJobs(toolchain.Getenv(caller, "MAKEFLAGS")); n.IsScript() && flags != "" {
		// A script may run make, which takes options and variables from there.
		env.Keyed = toolchain.Setenv(env.Keyed, "MAKEFLAGS="+flags)
	}
	return env
}

var namePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\$[{#!]*)?([A-Za-z_]\w*)`) })

// mentionedVariables lists the variables that a command may mean to read: those
// that it expands, at any depth of quoting, and those of env that it names.
func mentionedVariables(command string, env []string) []string {
	var names []string
	for _, match := range namePattern().FindAllStringSubmatch(command, -1) {
		name := match[2]
		// The shell sets these two itself.
		if _, set := toolchain.LookupEnv(env, name); (set || match[1] != "") && name != "PWD" && name != "_" {
			names = append(names, name)
		}
	}
	return names
}

// withoutJobs drops the words of MAKEFLAGS that only share out jobs.
func withoutJobs(flags string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(flags), func(word string) bool {
		return strings.HasPrefix(word, "-j") || strings.HasPrefix(word, "--jobserver")
	}), " ")
}

// searchedPrograms are the programs that the step finds through PATH.
func (n *Node) searchedPrograms() []driver.Program {
	var programs []driver.Program
	for i, c := range n.Calls {
		if name := c.Args[0]; filepath.Base(name) == name {
			programs = append(programs, driver.Program{Name: name, Path: c.Found.Path, OnPath: true})
		}
		for _, program := range slices.Concat(c.Tool.Programs, n.Plans[i].Programs) {
			if program.OnPath {
				programs = append(programs, program)
			}
		}
	}
	return programs
}

// pinnedPath keeps those of the caller's folders that hold the step's programs,
// in the caller's order, so that each search ends where it would have.
func (n *Node) pinnedPath() string {
	programs := n.searchedPrograms()
	var folders []string
	add := func(folder string) {
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	for _, folder := range filepath.SplitList(toolchain.Getenv(n.Planner.Env, "PATH")) {
		folder = filepath.Clean(toolchain.Abs(n.Dir, folder))
		if slices.ContainsFunc(programs, func(p driver.Program) bool { return filepath.Dir(p.Path) == folder }) {
			add(folder)
		}
	}
	if runtime.GOOS == "windows" {
		add(filepath.Join(toolchain.Getenv(n.Planner.Env, "SystemRoot"), "System32"))
	} else {
		add("/usr/bin")
		add("/bin")
	}
	return strings.Join(folders, string(filepath.ListSeparator))
}
