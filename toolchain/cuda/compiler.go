package cuda

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/toolchain"
)

var versionPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`Cuda compilation tools, release [\d.]+, V([\d.]+)`)
})

// VersionIn returns the version in what nvcc --version prints, as "13.2.86", or "".
func VersionIn(report string) string {
	if match := versionPattern().FindStringSubmatch(report); match != nil {
		return match[1]
	}
	return ""
}

// Major returns the first number of a version.
func Major(version string) string { return strings.Split(version, ".")[0] }

// Release returns the first two numbers of a version, as "13.2".
func Release(version string) string {
	parts := strings.Split(version, ".")
	return strings.Join(parts[:min(2, len(parts))], ".")
}

// Compiler returns the path of the toolkit's nvcc, if it has one.
func (t Toolkit) Compiler() (string, bool) {
	return toolchain.LookPath(t.Program("nvcc"), string(t), nil)
}

// Resolved returns the toolkit that this one's nvcc is a symlink into, or else this one.
func (t Toolkit) Resolved() Toolkit {
	compiler, _ := t.Compiler()
	if target, err := filepath.EvalSymlinks(compiler); err == nil && !toolchain.SameFile(string(ToolkitOf(target)), string(t)) {
		return ToolkitOf(target)
	}
	return t
}

// Version asks the toolkit's nvcc. It returns "" if there is none that answers.
func (t Toolkit) Version(ctx context.Context, env []string) string {
	return VersionIn(t.ask(ctx, env, "--version"))
}

// GPUs returns those that the toolkit's nvcc compiles for. Before 11.1 it does not say.
func (t Toolkit) GPUs(ctx context.Context, env []string) (gpus []GPU) {
	for name := range strings.FieldsSeq(t.ask(ctx, env, "--list-gpu-arch")) {
		if a, ok := ParseArchitecture(name); ok {
			gpus = append(gpus, a.GPU)
		}
	}
	return gpus
}

func (t Toolkit) ask(ctx context.Context, env []string, option string) string {
	compiler, ok := t.Compiler()
	if !ok {
		return ""
	}
	output, _ := toolchain.Probe(ctx, string(t), toolchain.Setenv(env, "NVCC_PREPEND_FLAGS=", "NVCC_APPEND_FLAGS="), compiler, option)
	return string(output)
}
