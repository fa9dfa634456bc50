package workspace

import (
	"embed"
	"fmt"
	"path"
	"path/filepath"

	"go.starlark.net/starlark"
)

// builtinFiles holds a folder for each built-in repository.
//
//go:embed builtin
var builtinFiles embed.FS

// repository is a tree of packages.
type repository struct {
	name string
	// dir is the root as commands spell it: slash-separated, and absolute or
	// relative to the main root, for which it is empty.
	dir string
	// disk is the absolute root, or empty for a built-in repository.
	disk string
	// unavailable says why the repository has no files.
	unavailable error
	// rootBuildFile, if set, stands in for the root's BUILD file.
	rootBuildFile func() (source, error)
	// aliases are this repository's own names for others.
	aliases map[string]string
	// moduleRead is set once its MODULE.bazel has been read for aliases.
	moduleRead bool
	// module has the arguments with which that calls module, if it does.
	module map[string]string
	// declared is the local repositories that it has declared, as existing_rules
	// gives them.
	declared *starlark.Dict
	// defaults holds what its REPO.bazel gives every package.
	defaults *outcome[Package]
	// deleted is the folders that are no packages, although they have BUILD files.
	deleted []string
	// ignored is the folders that its .bazelignore lists.
	ignored  map[string]bool
	listings map[string]outcome[listing]
}

func newRepository(name string) *repository {
	return &repository{name: name, aliases: map[string]string{}, declared: new(starlark.Dict), listings: map[string]outcome[listing]{}}
}

func (w *Workspace) localRepository(name, dir string) *repository {
	r := newRepository(name)
	r.dir, r.disk = filepath.ToSlash(filepath.Clean(dir)), dir
	if r.dir == "." {
		r.dir = ""
	}
	if !filepath.IsAbs(dir) {
		r.disk = filepath.Join(w.Root, dir)
	}
	return r
}

// builtinName gives the built-in repository that a name stands for, if any. One
// that holds rules is fixed: a copy on disk would be of no use, as it is written
// with rule(). The others yield to a local repository.
func builtinName(name string) (builtin string, fixed bool) {
	switch name {
	case "bazel_skylib", "bazel_tools", "platforms", "rules_cc", "rules_cuda", "rules_proto", "rules_python", "saggar":
		return name, true
	case "protobuf", "com_google_protobuf":
		return "protobuf", false
	case "cuda", "local_cuda":
		return "cuda", false
	case "python", "local_config_python":
		return "python", false
	case "pybind11", "pybind11_bazel", "torch":
		return name, false
	}
	return "", false
}

// repository finds a repository by its canonical name.
func (w *Workspace) repository(name string) (*repository, error) {
	if name == "" {
		return w.main, nil
	}
	builtin, fixed := builtinName(name)
	if !fixed {
		if err := w.readDeclarations(); err != nil {
			return nil, err
		}
	}
	r := w.repositories[name]
	if builtin != "" && (r == nil || r.unavailable != nil || fixed && r.disk != "") {
		r = newRepository(builtin)
		r.dir, r.moduleRead = "@"+builtin, true
		w.repositories[name] = r
	}
	if r == nil {
		return nil, unavailable(name, "is not declared")
	}
	return r, r.unavailable
}

// RepositoryDir returns the folder of a local repository, as commands spell it.
func (w *Workspace) RepositoryDir(name string) (string, bool) {
	r, err := w.repository(name)
	if err != nil || r.disk == "" {
		return "", false
	}
	return path.Join(r.dir, "."), true
}

// missingRepositoryError means that a repository's files are not on this machine.
type missingRepositoryError struct{ name, why string }

func unavailable(name, why string) error {
	brief := fmt.Sprintf("@%s is not on this machine; name a copy with --override-repository %[1]s=DIR", name)
	return &UnsupportedError{&missingRepositoryError{name, why}, brief}
}

func (e *missingRepositoryError) Error() string {
	return fmt.Sprintf("repository @%s %s; name a copy on disk with local_repository or --override-repository %[1]s=DIR", e.name, e.why)
}
