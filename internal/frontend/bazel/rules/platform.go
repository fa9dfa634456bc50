package rules

import (
	"runtime"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// platform is what the C++ compiler makes code for, in Bazel's words.
type platform struct {
	os, cpu, compiler string
}

// findPlatform falls back on this machine, so that targets that need no compiler
// build without one.
func (a *Analysis) findPlatform() platform {
	tool := a.tool(driver.CXXCompiler).Tool
	p := platform{os: osName(runtime.GOOS), cpu: cpuName(runtime.GOARCH), compiler: tool.Family}
	if cpu, system, ok := strings.Cut(strings.ToLower(tool.Target), "-"); ok {
		p.os, p.cpu = osName(system), cpuName(cpu)
	}
	switch {
	case tool.Family == "cl":
		p.os, p.compiler = "windows", "msvc-cl"
	case tool.Family == "gcc" && p.os == "windows":
		p.compiler = "mingw-gcc"
	}
	return p
}

func osName(system string) string {
	// Android's triples also say linux, so the order matters.
	for _, pair := range [][2]string{
		{"android", "android"}, {"linux", "linux"}, {"darwin", "osx"}, {"macos", "osx"}, {"-ios", "ios"},
		{"windows", "windows"}, {"mingw", "windows"}, {"freebsd", "freebsd"}, {"openbsd", "openbsd"},
		{"netbsd", "netbsd"}, {"emscripten", "emscripten"}, {"wasi", "wasi"},
	} {
		if strings.Contains(system, pair[0]) {
			return pair[1]
		}
	}
	return "none"
}

func cpuName(cpu string) string {
	switch cpu {
	case "amd64", "x64":
		return "x86_64"
	case "arm64":
		return "aarch64"
	case "386", "i386", "i486", "i586", "i686", "x86":
		return "x86_32"
	case "arm", "armv7l", "armv7a":
		return "aarch32"
	case "powerpc64le":
		return "ppc64le"
	}
	return cpu
}

// cpuOptions are the values of Bazel's --cpu that mean this platform, the usual
// one first.
func (p platform) cpuOptions() []string {
	switch p.os + " " + p.cpu {
	case "linux x86_64":
		return []string{"k8"}
	case "osx x86_64":
		return []string{"darwin_x86_64", "darwin"}
	case "osx aarch64":
		return []string{"darwin_arm64"}
	case "windows x86_64":
		return []string{"x64_windows"}
	case "windows aarch64":
		return []string{"arm64_windows"}
	}
	return []string{p.cpu}
}

func (p platform) isMSVC() bool { return p.compiler == "msvc-cl" || p.compiler == "clang-cl" }

// sharesLibraries reports whether a shared library may leave symbols for others
// to define, which is what lets each cc_library have its own.
func (p platform) sharesLibraries() bool { return p.os == "linux" || strings.HasSuffix(p.os, "bsd") }

// affixes are what a kind of file has before and after its name.
type affixes struct{ prefix, suffix string }

func (p platform) objectSuffix() string {
	if p.isMSVC() {
		return ".obj"
	}
	return ".o"
}

func (p platform) archive() affixes {
	if p.isMSVC() {
		return affixes{"", ".lib"}
	}
	return affixes{"lib", ".a"}
}

func (p platform) sharedLibrary() affixes {
	switch p.os {
	case "windows":
		return affixes{"", ".dll"}
	case "osx":
		return affixes{"lib", ".dylib"}
	}
	return affixes{"lib", ".so"}
}

func (p platform) program() affixes {
	if p.os == "windows" {
		return affixes{"", ".exe"}
	}
	return affixes{}
}
