package workspace

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/saggar-build/saggar/internal/buildfile/label"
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
	listings   map[string]outcome[listing]
}

// listing maps the names in a folder to what they are, with links followed.
type listing map[string]entryKind

type entryKind uint8

const (
	absent entryKind = iota
	regularFile
	folder
	linkedFolder
)

func (l listing) firstFile(names []string) string {
	for _, name := range names {
		if l[name] == regularFile {
			return name
		}
	}
	return ""
}

func newRepository(name string) *repository {
	return &repository{name: name, aliases: map[string]string{}, listings: map[string]outcome[listing]{}}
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
	case "bazel_skylib", "bazel_tools", "platforms", "rules_cc", "rules_cuda", "rules_proto", "saggar":
		return name, true
	case "protobuf", "com_google_protobuf":
		return "protobuf", false
	case "cuda", "local_cuda":
		return "cuda", false
	case "pybind11", "python", "torch":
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

// missingRepositoryError means that a repository's files are not on this machine.
type missingRepositoryError struct{ name, why string }

func unavailable(name, why string) error { return &missingRepositoryError{name, why} }

func (e *missingRepositoryError) Error() string {
	return fmt.Sprintf("repository @%s %s; name a copy on disk with local_repository or --override-repository %[1]s=DIR", e.name, e.why)
}

// ParseLabel reads a label that was written in the package of base, and gives
// its repository the one name that it has throughout the workspace.
func (w *Workspace) ParseLabel(text string, base label.Label) (label.Label, error) {
	l, err := label.Parse(text, base)
	if err != nil || !strings.HasPrefix(text, "@") || strings.HasPrefix(text, "@@") {
		return l, err
	}
	l.Repo, err = w.canonicalName(l.Repo, base.Repo)
	return l, err
}

func (w *Workspace) canonicalName(name, writtenIn string) (string, error) {
	if _, fixed := builtinName(name); fixed || name == "" {
		return name, nil
	}
	if err := w.readDeclarations(); err != nil {
		return "", err
	}
	from, err := w.repository(writtenIn)
	if err != nil {
		return "", err
	}
	if err := w.readModule(from); err != nil {
		return "", err
	}
	if alias, ok := from.aliases[name]; ok {
		name = alias
	}
	if alias, ok := w.main.aliases[name]; ok {
		name = alias
	}
	return name, nil
}

// list reads a folder of the repository, once.
func (r *repository) list(dir string) (listing, error) {
	known, ok := r.listings[dir]
	if !ok {
		known.value, known.err = r.readDir(dir)
		r.listings[dir] = known
	}
	return known.value, known.err
}

func (r *repository) readDir(dir string) (listing, error) {
	var entries []fs.DirEntry
	var err error
	if r.disk == "" {
		entries, err = builtinFiles.ReadDir(path.Join("builtin", r.name, dir))
	} else {
		entries, err = os.ReadDir(filepath.Join(r.disk, dir))
	}
	names := make(listing, len(entries))
	for _, entry := range entries {
		names[entry.Name()] = r.kindOf(dir, entry)
	}
	if dir == "" {
		delete(names, OutputDir)
	}
	return names, err
}

func (r *repository) kindOf(dir string, entry fs.DirEntry) entryKind {
	switch {
	case entry.IsDir():
		return folder
	case entry.Type().IsRegular():
		return regularFile
	}
	parent := filepath.Join(r.disk, dir)
	info, err := os.Stat(filepath.Join(parent, entry.Name()))
	switch {
	case err != nil:
		return absent
	case info.Mode().IsRegular():
		return regularFile
	case !info.IsDir() || isAncestor(info, parent):
		// A link back up the tree would make every walk endless.
		return absent
	}
	return linkedFolder
}

func isAncestor(info fs.FileInfo, dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		if other, err := os.Stat(dir); err == nil && os.SameFile(info, other) {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// isPackage reports whether a folder has a BUILD file.
func (r *repository) isPackage(dir string) bool {
	names, _ := r.list(dir)
	return names.firstFile(buildFileNames) != "" || dir == "" && r.rootBuildFile != nil
}
