package relocate

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/toolchain"
)

// The names that stand for the roots in outputs.
const (
	projectName     = "/saggar/project"
	sourceName      = "/saggar/source"
	buildName       = "/saggar/build"
	environmentName = "/saggar/env"
)

// purposeVariable is how a build backend says what its build is for, "wheel" or
// "development". pip builds either in the user's own tree.
const purposeVariable = "SAGGAR_PURPOSE"

// Applies reports whether a build in dir is relocated.
func Applies(mode config.Relocate, dir string, env []string) bool {
	purpose := toolchain.Getenv(env, purposeVariable)
	if mode != config.RelocateAuto || purpose == "development" {
		return mode == config.RelocateOn
	}
	return (purpose == "wheel" || throwawayFolder(dir, unpackedSources) != "") && !configuredForDebugging(dir)
}

// configuredForDebugging reads the build type that CMake or Meson was given.
func configuredForDebugging(dir string) bool {
	says := func(file, setting string) bool {
		text, _ := os.ReadFile(filepath.Join(dir, file))
		for line := range strings.Lines(string(text)) {
			if name, value, _ := strings.Cut(line, "="); strings.HasPrefix(name, setting) && strings.EqualFold(strings.TrimSpace(value), "debug") {
				return true
			}
		}
		return false
	}
	return says("CMakeCache.txt", "CMAKE_BUILD_TYPE:") || says("meson-private/cmd_line.txt", "buildtype ")
}

// Choose returns the roots of a build in the real folder dir, given the paths
// of its source files.
func Choose(mode config.Relocate, dir string, sources, env []string) Mapping {
	if !Applies(mode, dir, env) {
		return nil
	}
	common := sourceFolder(sources, dir)
	var m Mapping
	if project := projectAbove(common); project != "" {
		m.add(project, sourceName)
	} else {
		// Headers often lie beside the folder of sources, so without a file that
		// marks the project, the folder above sources and build is a root too.
		m.add(dir, buildName)
		if !files.Within(common, dir) {
			m.add(common, sourceName)
			m.add(enclosing(common, dir), projectName)
		}
	}
	m.add(dir, buildName)
	m.add(environment(mode, env), environmentName)
	slices.SortFunc(m, outermostFirst)
	return m
}

func outermostFirst(a, b driver.Root) int {
	return cmp.Or(len(a.Path)-len(b.Path), strings.Compare(a.Name, b.Name))
}

// add leaves out a folder that is a root already, the top of a volume, and one
// that is reached through a symlink, since inputs go by their real paths.
func (m *Mapping) add(folder, name string) {
	taken := slices.ContainsFunc(*m, func(root driver.Root) bool { return root.Path == folder })
	if resolved, _ := filepath.EvalSymlinks(folder); resolved == folder && filepath.Dir(folder) != folder && !taken {
		root := driver.Root{Path: folder, Name: name}
		root.Temporary = isInstallersRoot(root)
		*m = append(*m, root)
	}
}

// The folders that installers make for one build and then delete: pip's, uv's
// and those of `python -m build`. A name that a user might
// choose too counts only in the folder before its slash, where $TMP is the temporary one.
var (
	unpackedSources   = []string{"pip-req-build-*", "build-via-sdist-*", "sdists-v[0-9]*", "$TMP/pip-install-????????", "$TMP/pip-wheel-????????"}
	buildEnvironments = []string{"pip-build-env-*", "$TMP/build-env-????????", "builds-v[0-9]*/.tmp??????"}
	// buildFolders are those of setuptools and meson-python.
	buildFolders = []string{"$TMP/tmp*.build-temp", ".mesonpy-????????"}
)

// IsInstallers reports whether a path is in a folder that an installer will delete.
func IsInstallers(path string) bool {
	return throwawayFolder(path, slices.Concat(unpackedSources, buildEnvironments)) != ""
}

func isInstallersRoot(root driver.Root) bool {
	return IsInstallers(root.Path) || root.Name == buildName && throwawayFolder(root.Path, buildFolders) != ""
}

// throwawayFolder returns the innermost folder at or above dir whose name
// matches one of the patterns, or "".
func throwawayFolder(dir string, patterns []string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, pattern := range patterns {
			parent, name := path.Split(pattern)
			if matched, _ := path.Match(name, filepath.Base(dir)); !matched {
				continue
			}
			matched, _ := path.Match(parent, filepath.Base(filepath.Dir(dir))+"/")
			if matched || parent == "" || parent == "$TMP/" && toolchain.SameFile(filepath.Dir(dir), os.TempDir()) {
				return dir
			}
		}
	}
	return ""
}

// environment finds the Python environment. A lasting one is left alone unless
// relocation was asked for: it is the same for the next build, and a run path
// into a root would bind each link to its folder.
func environment(mode config.Relocate, env []string) string {
	for _, folder := range filepath.SplitList(toolchain.Getenv(env, "PATH")) {
		if found := throwawayFolder(filepath.Clean(folder), buildEnvironments); filepath.IsAbs(found) {
			return found
		}
	}
	for _, name := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
		if folder := toolchain.Getenv(env, name); mode == config.RelocateOn && filepath.IsAbs(folder) {
			return filepath.Clean(folder)
		}
	}
	return ""
}

// sourceFolder returns the deepest folder that holds all the sources outside
// dir, or dir if there are none.
func sourceFolder(sources []string, dir string) string {
	common := dir
	for _, source := range sources {
		switch source = filepath.Clean(toolchain.Abs(dir, source)); {
		case files.Within(source, dir):
		case common == dir:
			common = filepath.Dir(source)
		default:
			common = enclosing(common, source)
		}
	}
	return common
}

// enclosing returns the deepest folder at or above folder that holds path.
func enclosing(folder, path string) string {
	for !files.Within(path, folder) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	return folder
}

// Project returns the top of the project that dir is in, or else dir.
func Project(dir string) string { return cmp.Or(projectAbove(dir), dir) }

// projectAbove returns the top of the project that dir is in, or "".
func projectAbove(dir string) string {
	holds := func(folder string, names string) bool {
		return slices.ContainsFunc(strings.Fields(names), func(name string) bool {
			return files.Lstat(filepath.Join(folder, name)).Kind != files.Absent
		})
	}
	top := ""
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		// These stand in many folders of a project, with gaps between them.
		if holds(dir, "CMakeLists.txt meson.build") {
			top = dir
		}
		if holds(dir, "saggar.toml pyproject.toml setup.py MODULE.bazel WORKSPACE WORKSPACE.bazel .git") {
			// Above a CMake or Meson project these may be a stranger's, such as a
			// home's .git. What an installer unpacked is all one project.
			if top == "" || IsInstallers(dir) {
				return dir
			}
			break
		}
	}
	return top
}
