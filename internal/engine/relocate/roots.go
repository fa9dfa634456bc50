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
		return mode == config.RelocateOn || mode == config.RelocateShared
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
	m.add(buildEnvironment(env), environmentName)
	if mode == config.RelocateShared && !Applies(config.RelocateAuto, dir, env) {
		for i := range m {
			m[i].Debugged, m[i].Temporary = true, false
		}
	}
	return m.sorted()
}

// isProjects reports whether a root is the project's own, and not what it is built with.
func isProjects(root driver.Root) bool {
	return root.Name == projectName || root.Name == sourceName || root.Name == buildName
}

// sorted puts each root after those that its path starts with. The order is in keys,
// so it depends on nothing else about the paths.
func (m Mapping) sorted() Mapping {
	depth := func(root driver.Root) (holders int) {
		for _, outer := range m {
			if strings.HasPrefix(root.Path, outer.Path) {
				holders++
			}
		}
		return holders
	}
	return slices.SortedFunc(slices.Values(m), func(a, b driver.Root) int {
		return cmp.Or(depth(a)-depth(b), strings.Compare(a.Name, b.Name))
	})
}

func (m Mapping) has(folder string) bool {
	return slices.ContainsFunc(m, func(root driver.Root) bool { return root.Path == folder })
}

// isReal is false for a folder that is reached through a symlink. That can be no root,
// since inputs go by their real paths.
func isReal(folder string) bool {
	resolved, _ := filepath.EvalSymlinks(folder)
	return resolved == folder
}

// add leaves out a folder that is a root already, and the top of a volume.
func (m *Mapping) add(folder, name string) {
	if isReal(folder) && filepath.Dir(folder) != folder && !m.has(folder) {
		root := driver.Root{Path: folder, Name: name}
		root.Temporary = isInstallersRoot(root)
		*m = append(*m, root)
	}
}

// The folders that installers make for one build and then delete: pip's, uv's
// and those of `python -m build` and of aio-libs' backend. A name that a user might
// choose too counts only in the folder before its slash, where $TMP is the temporary one.
var (
	unpackedSources   = []string{"pip-req-build-*", "build-via-sdist-*", "sdists-v[0-9]*", "$TMP/pip-install-????????", "$TMP/pip-wheel-????????", "$TMP/.tmp-*-pep517-????????"}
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

// buildEnvironment finds the Python environment that an installer made for this build.
func buildEnvironment(env []string) string {
	for _, folder := range filepath.SplitList(toolchain.Getenv(env, "PATH")) {
		if found := throwawayFolder(filepath.Clean(folder), buildEnvironments); filepath.IsAbs(found) {
			return found
		}
	}
	return ""
}

// sourceFolder returns the deepest folder that holds the project's sources outside
// dir, or dir if there are none. Installed sources, such as nanobind's, are not the
// project's, unless it has no others.
func sourceFolder(sources []string, dir string) string {
	own, installed, inside := dir, dir, false
	for _, source := range sources {
		source = filepath.Clean(toolchain.Abs(dir, source))
		common := &own
		if files.IsPythonPackage(source) || files.IsSystem(source) || throwawayFolder(source, buildEnvironments) != "" {
			common = &installed
		}
		switch {
		case files.Within(source, dir):
			inside = true
		case *common == dir:
			*common = filepath.Dir(source)
		default:
			*common = enclosing(*common, source)
		}
	}
	if own == dir && !inside {
		return installed
	}
	return own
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
