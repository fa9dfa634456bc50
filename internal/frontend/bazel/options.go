package bazel

import (
	"maps"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/frontend/bazel/bazelrc"
	"github.com/saggar-build/saggar/internal/frontend/bazel/rules"
	"github.com/saggar-build/saggar/toolchain"
)

// Configure adds the options of rc files to a request. What it has from the
// command line overrides them, as does mode, the value of -c, if that was given.
func (r *Request) Configure(rc bazelrc.Options, mode string) {
	r.RC = rc
	if option, ok := rc.Last("compilation_mode"); ok && mode == "" {
		mode = option.Value
	}
	r.Mode = rules.ModeNamed(mode)

	defines := map[string]string{}
	for _, entry := range rc.Values("define") {
		name, value, _ := strings.Cut(entry, "=")
		defines[name] = value
	}
	overrides := rc.Repositories(r.Root)
	maps.Copy(defines, r.Defines)
	maps.Copy(overrides, r.Overrides)
	r.Defines, r.Overrides = defines, overrides
	r.DeletedPackages = strings.FieldsFunc(strings.Join(rc.Values("deleted_packages"), ","), func(c rune) bool { return c == ',' })
	r.PreferModule = rc.IsOn("enable_bzlmod") || !rc.IsOn("enable_workspace")

	// Bazel chooses its compiler in the environment of repository rules.
	set, _ := rc.Environment("client_env", "action_env", "repo_env")
	if toolchain.Getenv(set, "CC") != "" {
		r.Env = slices.DeleteFunc(slices.Clone(r.Env), func(entry string) bool { return strings.HasPrefix(entry, "CXX=") })
	}
	r.Env = toolchain.Setenv(r.Env, set...)
}

// InheritedVariables names those of the caller's environment variables that the
// rc files pass to steps.
func (r *Request) InheritedVariables() []string {
	_, target := r.RC.Environment("action_env")
	_, host := r.RC.Environment("host_action_env")
	return slices.Concat(target, host)
}
