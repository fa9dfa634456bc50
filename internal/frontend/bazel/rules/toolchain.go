package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/frontend/bazel/bazelrc"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
	"github.com/saggar-build/saggar/toolchain"
)

// findOtherCompiler refuses a workspace that asks for another compiler than the
// one that was found.
func (a *Analysis) findOtherCompiler() error {
	p := a.platform()
	if cpu, _ := a.RC.Last(a.prefix + "cpu"); cpu.Value != "" && !slices.Contains(p.cpuOptions(), cpu.Value) {
		return cpu.Errorf("is %s, but the compiler makes code for %s; name another with CXX", cpu.Value, p.cpuOptions()[0])
	}
	if compiler, _ := a.RC.Last(a.prefix + "compiler"); compiler.Value != "" && compiler.Value != p.compiler {
		return compiler.Errorf("is %s, but the compiler is %s; name another with CXX", compiler.Value, p.compiler)
	}
	resolution, _ := a.RC.Last("incompatible_enable_cc_toolchain_resolution")
	if toolchain.Getenv(a.Env, "CXX")+toolchain.Getenv(a.Env, "CC") != "" || bazelrc.Normal(resolution.Value) == "false" {
		return nil
	}
	for _, registered := range a.workspace.Toolchains() {
		if a.isCompiler(registered.Pattern) {
			return &workspace.Error{Stack: registered.Stack, Err: fmt.Errorf(
				"register_toolchains: %s has a C++ toolchain, which is not supported; name a compiler with CXX", registered.Pattern)}
		}
	}
	return nil
}

// compilerRepository matches the usual names of downloaded C++ toolchains. Of a
// repository that is not on this machine, only the name can tell.
var compilerRepository = regexp.MustCompile(`^@.*(llvm|clang|zig_sdk|gcc_toolchain)`)

// isCompiler reports whether a pattern has a C++ toolchain for this platform.
func (a *Analysis) isCompiler(text string) bool {
	pattern, err := a.workspace.ParsePattern(text, "")
	if err != nil {
		return false
	}
	if _, local := a.workspace.RepositoryDir(pattern.Repo); !local {
		return compilerRepository.MatchString(text)
	}
	packages, _ := a.workspace.Packages(pattern)
	for _, name := range packages {
		pkg, err := a.workspace.Package(name)
		if err != nil {
			continue
		}
		for _, declared := range pkg.Rules {
			kind, _ := declared.Attrs["toolchain_type"].(string)
			forCXX := strings.HasSuffix(kind, "//tools/cpp:toolchain_type") || strings.HasSuffix(kind, "rules_cc//cc:toolchain_type")
			if !forCXX || !pattern.Matches(declared.Label) {
				continue
			}
			// One for another platform is ruled out by target_compatible_with.
			_, err := a.target(declared.Label)
			if _, incompatible := errors.AsType[*IncompatibleError](err); !incompatible {
				return true
			}
		}
	}
	return false
}
