// Package workspace evaluates WORKSPACE, BUILD and .bzl files into packages of
// targets. It gives no meaning to a rule or an attribute, and reads a file only
// when something asks for it, so a fault in one package stops no other.
//
// A Workspace is not safe for concurrent use.
package workspace

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.starlark.net/starlark"

	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
	"github.com/saggar-build/saggar/internal/frontend/bazel/quietinit"
)

func init() { quietinit.End() }

// OutputDir is the folder of the workspace's root that builds write to.
const OutputDir = "saggar-out"

var (
	rootMarkers    = []string{"MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE"}
	buildFileNames = []string{"BUILD.bazel", "BUILD"}
)

// FindRoot returns the root of the workspace that holds dir, which is absolute:
// the nearest folder with a WORKSPACE or MODULE.bazel file, or else dir itself
// if it has a BUILD file.
func FindRoot(dir string) (string, bool) {
	for root := dir; ; root = filepath.Dir(root) {
		if holdsAny(root, rootMarkers) {
			return root, true
		}
		if root == filepath.Dir(root) {
			return dir, holdsAny(dir, buildFileNames)
		}
	}
}

func holdsAny(dir string, names []string) bool {
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			return true
		}
	}
	return false
}

// Options say which workspace to open.
type Options struct {
	// Root is absolute.
	Root string
	// Overrides gives folders for repositories, whatever WORKSPACE says of them.
	Overrides map[string]string
	// DeletedPackages are folders of the main repository whose BUILD files do not count.
	DeletedPackages []string
	// Messages receives what the files print.
	Messages io.Writer
	// PreferModule lets MODULE.bazel decide about a repository that WORKSPACE
	// declares too.
	PreferModule bool
	// OnInput, if set, is shown all that evaluation depends on before that is used:
	// each file, and each result of glob. Its error fails the file.
	OnInput func(name string, data []byte) error
	// Supervisor, if set, follows the work.
	Supervisor Supervisor
}

// Workspace is a main repository and those that it names.
type Workspace struct {
	Options
	main         *repository
	repositories map[string]*repository
	// declarations is the outcome of reading WORKSPACE and MODULE.bazel.
	declarations *outcome[struct{}]
	toolchains   []Registration
	packages     map[label.Label]outcome[*Package]
	modules      map[label.Label]*outcome[starlark.StringDict]
	globals      [fileKinds]starlark.StringDict
	natives      starlark.StringDict
	guard        *guard
	// statements has the places of the calls whose results are not used.
	statements map[place]bool
}

// outcome remembers a failure as well as a result, so nothing is evaluated twice.
type outcome[T any] struct {
	value T
	err   error
}

// Open prepares to read a workspace. Evaluation stops when ctx ends. The caller
// must call Close.
func Open(ctx context.Context, options Options) *Workspace {
	w := &Workspace{
		Options:      options,
		repositories: map[string]*repository{},
		packages:     map[label.Label]outcome[*Package]{},
		modules:      map[label.Label]*outcome[starlark.StringDict]{},
		statements:   map[place]bool{},
		guard:        startGuard(ctx, options.Supervisor),
	}
	if w.OnInput == nil {
		w.OnInput = func(string, []byte) error { return nil }
	}
	w.main = w.localRepository("", "")
	for _, dir := range options.DeletedPackages {
		w.main.deleted = append(w.main.deleted, strings.Trim(dir, "/"))
	}
	for name, dir := range options.Overrides {
		w.repositories[name] = w.localRepository(name, dir)
	}
	w.defineGlobals()
	return w
}

// Close releases the workspace.
func (w *Workspace) Close() { w.guard.stop() }
