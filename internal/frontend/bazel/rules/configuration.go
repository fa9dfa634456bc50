package rules

import (
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/frontend/bazel/bazelrc"
	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
	"github.com/saggar-build/saggar/toolchain"
)

// configuration is a Config as it applies to the targets that were asked for, or
// else to the tools that their steps run. Tools take the options that start
// with host_.
type configuration struct {
	Config
	prefix string
	binDir string
	// compileFlags has the flags for every language under the empty one.
	compileFlags map[driver.Language][]string
	perFile      []bazelrc.PerFile
	linkFlags    []string
	// setEnv is NAME=value entries for steps, and inheritedEnv the names of the
	// variables that they take from the caller.
	setEnv, inheritedEnv []string
	// flags are the values that were given to the flags of BUILD files.
	flags map[label.Label][]string
}

// ModeNamed is the mode for a value of --compilation_mode.
func ModeNamed(name string) driver.Mode {
	if name = strings.ToLower(name); name == "fastbuild" {
		return ""
	}
	return driver.Mode(name)
}

func (a *Analysis) configure(config Config, forTools bool) (err error) {
	c := configuration{Config: config, binDir: binDir, flags: map[label.Label][]string{}}
	if forTools {
		mode, _ := c.RC.Last("host_compilation_mode")
		c.prefix, c.binDir, c.Mode = "host_", execBinDir, ModeNamed(mode.Value)
	}
	values := func(name string) []string { return a.placeRepositories(c.RC.Values(c.prefix + name)) }
	c.compileFlags = map[driver.Language][]string{
		"":         values("copt"),
		driver.C:   slices.Concat(c.variableFlags("BAZEL_CONLYOPTS"), values("copt"), values("conlyopt")),
		driver.CXX: slices.Concat(c.variableFlags("BAZEL_CXXOPTS"), values("copt"), values("cxxopt")),
	}
	c.linkFlags = slices.Concat(values("linkopt"), c.variableFlags("BAZEL_LINKOPTS"), c.variableFlags("BAZEL_LINKLIBS"))
	c.setEnv, c.inheritedEnv = c.RC.Environment(c.prefix + "action_env")
	if c.perFile, err = c.RC.PerFile(c.prefix + "per_file_copt"); err != nil {
		return err
	}
	for _, option := range c.RC {
		if option.IsFlag() {
			l, err := a.workspace.ParseLabel(option.Name, label.Label{})
			if err != nil {
				return option.Errorf("is no flag: %w", err)
			}
			c.flags[l] = append(c.flags[l], option.Value)
		}
	}
	a.configuration = c
	return nil
}

// flagValues are those that a flag of BUILD files was given, by the rc files and
// then by --define LABEL=VALUE.
func (c *configuration) flagValues(flag label.Label) []string {
	if value, ok := c.Defines[flag.String()]; ok {
		return append(slices.Clip(c.flags[flag]), value)
	}
	return c.flags[flag]
}

// variableFlags reads one of the variables with which Bazel's toolchain is given
// flags. Colons part them, and % escapes.
func (c *configuration) variableFlags(name string) []string {
	text := strings.NewReplacer("%%", "%", "%:", ":", ":", "\x00").Replace(toolchain.Getenv(c.Env, name))
	return strings.FieldsFunc(text, func(c rune) bool { return c == 0 })
}

// perFileFlags are those that --per_file_copt gives to a source.
func (c *configuration) perFileFlags(source file) []string {
	var flags []string
	for _, p := range c.perFile {
		if p.Picks(source.label.String()) || p.Picks(source.path) {
			flags = append(flags, p.Flags...)
		}
	}
	return flags
}
