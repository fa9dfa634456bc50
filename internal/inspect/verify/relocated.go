package verify

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/exec/action"
)

func (s *step) isUnderRoots(path string) bool {
	return slices.ContainsFunc(s.roots, func(root driver.Root) bool { return files.Within(path, root.Path) })
}

// move carries paths from a step's roots to the same paths under another folder,
// which keeps the relative ones between the roots right.
type move struct{ from, to relocate.Mapping }

func (m move) path(path string) string { return m.to.Restore(m.from.Path(path)) }
func (m move) text(text string) string { return m.to.Restore(m.from.Text(text)) }

func (m move) texts(texts []string) []string {
	moved := make([]string, len(texts))
	for i, text := range texts {
		moved[i] = m.text(text)
	}
	return moved
}

// executeRelocated runs an action in a copy of what it needs of the roots, and
// brings the outputs back. Links to the roots would not do: tools resolve them.
func (s *step) executeRelocated(ctx context.Context, executor action.Executor, a *action.Action) (*action.Outcome, error) {
	top, err := os.MkdirTemp("", "saggar-verify-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(top)
	if top, err = filepath.EvalSymlinks(top); err != nil {
		return nil, err
	}
	m := move{from: s.roots, to: slices.Clone(s.roots)}
	for i, root := range s.roots {
		m.to[i].Path = filepath.Join(top, root.Path[len(filepath.VolumeName(root.Path)):])
	}
	written := slices.DeleteFunc(slices.Concat(s.outputs, s.byproducts), func(path string) bool { return !s.isUnderRoots(path) })
	for _, path := range slices.Concat(s.underRoots, written) {
		if err := m.copy(path); err != nil {
			return nil, err
		}
	}
	a.Env = m.texts(a.Env)
	for i := range a.Commands {
		c := &a.Commands[i]
		c.Path, c.Dir, c.Args, c.Line = m.path(c.Path), m.path(c.Dir), m.texts(c.Args), m.text(c.Line)
		if err := os.MkdirAll(c.Dir, 0o777); err != nil {
			return nil, err
		}
	}
	outcome, err := executor.Execute(ctx, a)
	if err != nil {
		return nil, err
	}
	for _, path := range written {
		if err := m.copyBack(path, top); err != nil && !errors.Is(err, fs.ErrNotExist) {
			outcome.Output.Close()
			return nil, err
		}
	}
	// The rest of the step's run is to see the paths that it planned.
	back := move{from: m.to, to: m.from}
	for i := range outcome.Accesses {
		outcome.Accesses[i].Path = back.path(outcome.Accesses[i].Path)
	}
	return outcome, nil
}

// copy makes the folder of a path in the new place, and whatever is at the path.
func (m move) copy(path string) error {
	moved := m.path(path)
	if err := os.MkdirAll(filepath.Dir(moved), 0o777); err != nil || files.Lstat(moved).Kind != files.Absent {
		return err
	}
	switch files.Lstat(path).Kind {
	case files.File:
		return disk.Copy(path, moved)
	case files.Folder:
		return os.Mkdir(moved, 0o777)
	case files.Symlink:
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return os.Symlink(m.path(target), moved)
	case files.Absent, files.Other:
	}
	return nil
}

func (m move) copyBack(path, top string) error {
	if filepath.Ext(path) != ".d" {
		return disk.Copy(m.path(path), path)
	}
	// A depfile names real paths, as it should.
	text, err := os.ReadFile(m.path(path))
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.ReplaceAll(string(text), top, "")), 0o666)
}
