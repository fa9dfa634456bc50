package msvc

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

// userDirs are the folders of /I, then those of /external:I.
func (j compileJob) userDirs() []string {
	dirs := append(j.values(roleIncludeDir), j.values(roleExternalDir)...)
	if j.tool.Family == cl {
		return strings.Split(strings.Join(dirs, ";"), ";")
	}
	return dirs
}

// variableDirs are the folders that the environment adds.
func (j compileJob) variableDirs() []string {
	variables := j.values(roleExternalVariable)
	if !j.has(roleIgnoreVariables) {
		variables = append(variables, "INCLUDE", "EXTERNAL_INCLUDE")
	}
	var dirs []string
	for _, variable := range variables {
		dirs = append(dirs, folderList(j.command.Env, variable)...)
	}
	return dirs
}

// includeDirs are all the folders that the compile searched, in order.
func (d *msvc) includeDirs(ctx context.Context, j compileJob) ([]string, error) {
	if j.tool.Family == cl {
		return slices.DeleteFunc(append(j.userDirs(), j.variableDirs()...), func(dir string) bool { return dir == "" }), nil
	}
	args, err := d.frontEnd(ctx, j, j.only(roleSystem, roleSysroot, roleLateDir, roleExternalVariable, roleIgnoreVariables))
	if err != nil {
		return nil, err
	}
	languageDirs := "-cxx-isystem"
	if j.isC {
		languageDirs = "-c-isystem"
	}
	system := slices.Concat(j.values(roleExternalDir), valuesOf(args, "-isystem", languageDirs, "-internal-isystem"))
	// A configuration file's -I comes first, and CPATH, in the joined form, last.
	user := append(valuesOf(args, "-I"), j.values(roleIncludeDir)...)
	for _, arg := range args {
		if dir, ok := strings.CutPrefix(arg, "-I"); ok && dir != "" {
			user = append(user, dir)
		}
	}
	// A folder that is also a system folder keeps its later place.
	user = slices.DeleteFunc(user, func(dir string) bool {
		return slices.ContainsFunc(system, func(other string) bool {
			return toolchain.SameFile(toolchain.Abs(j.command.Dir, dir), toolchain.Abs(j.command.Dir, other))
		})
	})
	return append(user, system...), nil
}

// frontEnd returns the arguments that clang-cl makes of some options.
func (d *msvc) frontEnd(ctx context.Context, j compileJob, options compileLine) ([]string, error) {
	args := slices.Concat([]string{j.tool.Path, "-###", "/c", "/TC"}, options.words(), []string{"-"})
	env := probeEnv(j.command.Env)
	variables := toolchain.Select(env, append(j.values(roleExternalVariable), j.tool.Variables.Keyed...))
	return d.frontEnds.Get(slices.Concat([]string{j.command.Dir}, args, variables), func() ([]string, error) {
		output, err := toolchain.Probe(ctx, j.command.Dir, env, args...)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(output)) {
			if strings.Contains(line, `"-cc1"`) {
				return unquoteAll(line), nil
			}
		}
		return nil, errors.New(j.tool.Path + " -### shows no compile")
	})
}

// unquoteAll reads a line of -###, where every argument is in double quotes and
// a backslash escapes the next character.
func unquoteAll(line string) []string {
	var args []string
	var arg []byte
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"' && quoted:
			args, arg, quoted = append(args, string(arg)), nil, false
		case c == '"':
			quoted = true
		case c == '\\' && i+1 < len(line):
			i++
			arg = append(arg, line[i])
		case quoted:
			arg = append(arg, c)
		}
	}
	return args
}

// valuesOf returns what follows each of the flags, in order.
func valuesOf(args []string, flags ...string) []string {
	var values []string
	for i := 1; i < len(args); i++ {
		if slices.Contains(flags, args[i-1]) {
			values = append(values, args[i])
		}
	}
	return values
}
