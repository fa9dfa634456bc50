package diagnose

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
)

// origin is where a flag came from. The zero value is an unknown one.
type origin struct {
	// place is a variable, a line of the project's, or both.
	place string
	// fromPython and fromTorch are set if no place has the flag, and they do.
	fromPython, fromTorch bool
}

// flagVariables are those that builders add to commands.
var flagVariables = strings.Fields(`CC CXX CPP LDSHARED LDCXXSHARED CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LDLIBS LIBS ARCHFLAGS FFLAGS
	CUDAFLAGS CUDACXX CUDAHOSTCXX NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS NVCC_CCBIN NVCC_FLAGS PYTORCH_NVCC
	CMAKE_ARGS SKBUILD_CMAKE_ARGS CL _CL_ LINK _LINK_`)

// literal is a pattern for text, which need not be UTF-8 as a pattern must.
func literal(text string) string { return regexp.QuoteMeta(string([]rune(text))) }

// asWord is a pattern for text that is not part of a longer flag or name.
func asWord(text string) string { return `(?:^|[^\w-])` + literal(text) + `(?:$|[^\w+=-])` }

// originOf looks for an option as a script would write it.
func (q *inquiry) originOf(option driver.Option, otherwise ...string) origin {
	patterns := []string{asWord(option.Words[len(option.Words)-1])}
	if option.Kind == driver.Define {
		name, _, _ := strings.Cut(option.Value, "=")
		patterns = append(patterns, `(?i:\b|[-/]D)`+literal(name)+`\b`)
	}
	return q.origin(append(patterns, otherwise...)...)
}

// origin looks for any of the patterns.
func (q *inquiry) origin(patterns ...string) origin {
	pattern := regexp.MustCompile("(?m)" + strings.Join(patterns, "|"))
	var places []string
	if i := slices.IndexFunc(flagVariables, func(name string) bool { return pattern.MatchString(q.getenv(name)) }); i >= 0 {
		places = append(places, "the environment variable "+flagVariables[i])
	}
	places = append(places, q.lineMatching(pattern, q.buildFiles()))
	if places = distinct(places); len(places) > 0 {
		return origin{place: strings.Join(places, " and ")}
	}
	if t := q.torch(); t != nil && t.used && pattern.MatchString(text(filepath.Join(t.root, "utils", "cpp_extension.py"))) {
		return origin{fromTorch: true}
	}
	if pattern.MatchString(q.pythonConfig("CC", "CXX", "CFLAGS", "CCSHARED", "LDSHARED", "LDCXXSHARED", "OPT")) {
		return origin{fromPython: true}
	}
	// Another build's manifest is generated, and only repeats the flag.
	if manifest := filepath.Join(q.step.Dir, "build.ninja"); len(q.buildFiles()) == 0 && !strings.HasPrefix(text(manifest), "ninja_required_version") {
		return origin{place: q.lineMatching(pattern, []string{manifest})}
	}
	return origin{}
}

// lineMatching returns the first such line that is no comment, as FILE:LINE, or "".
func (q *inquiry) lineMatching(pattern *regexp.Regexp, paths []string) string {
	for _, path := range paths {
		for i, line := range strings.Split(text(path), "\n") {
			if line = strings.TrimSpace(line); !hasAnyPrefix(line, "#", "//") && pattern.MatchString(line) {
				return fmt.Sprintf("%s:%d", q.short(path), i+1)
			}
		}
	}
	return ""
}

// buildFiles returns those of the project that may decide the step's flags: the ones
// at its top, and on the way down to the source. A vendored library's do not.
func (q *inquiry) buildFiles() []string {
	folders := slices.Clone(q.projects())
	for dir := filepath.Dir(q.source()); len(folders) > 0 && dir != folders[0] && files.Within(dir, folders[0]); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	var paths, scripts []string
	for _, folder := range folders {
		paths = append(paths, glob(folder, "setup.py", "setup.cfg", "pyproject.toml", "CMakeLists.txt", "*.cmake", "cmake/*.cmake",
			"meson.build", "BUILD", "BUILD.bazel", ".bazelrc", "*.bzl", "configure.ac", "Makefile.in", "*.mk")...)
		if !exists(filepath.Join(folder, "CMakeCache.txt")) {
			paths = append(paths, glob(folder, "Makefile")...)
		}
		scripts = append(scripts, glob(folder, "*.py", "*/*.py")...)
	}
	paths = where(paths, func(path string) bool { return filepath.Base(path) != "cmake_install.cmake" })
	if q.inProject("setup.py") == "" {
		// A script that loads an extension may be far from its sources.
		scripts = append(scripts, glob(q.getenv("PWD"), "*.py")...)
	}
	const maxScripts = 200
	paths = append(paths, where(firstFew(distinct(scripts), maxScripts), func(path string) bool {
		content := text(path)
		return strings.Contains(content, "cpp_extension") || strings.Contains(content, "extra_compile_args") || strings.Contains(content, "saggar.load")
	})...)
	return distinct(append(paths, glob(q.step.Dir, "CMakeCache.txt")...))
}

// String ends a sentence about the flag.
func (o origin) String() string {
	switch {
	case o.fromTorch:
		return "; PyTorch adds it"
	case o.fromPython:
		return "; it is one of the flags that this Python was built with"
	}
	return when(o.place != "", "; it comes from %s", o.place)
}

// where says in which place to change the flag.
func (o origin) where() string {
	if o.place == "" {
		return "the build's flags"
	}
	return o.place
}

// isOthers reports whether the flag is out of the user's reach.
func (o origin) isOthers() bool { return o.fromPython || o.fromTorch }
