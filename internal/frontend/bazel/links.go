package bazel

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
	"github.com/saggar-build/saggar/internal/frontend/bazel/rules"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
	"github.com/saggar-build/saggar/toolchain"
)

// writeLinks makes each folder hold exactly the given links. One that is already
// right is left alone, so nothing is recompiled; one that is no longer wanted
// could hide another file, and is removed.
func writeLinks(root string, folders map[string]map[string]rules.Link) error {
	// The output folder may itself be a symlink, and a relative one in it starts
	// from where it really is.
	out, err := filepath.EvalSymlinks(filepath.Join(root, workspace.OutputDir))
	if err != nil {
		out = filepath.Join(root, workspace.OutputDir)
	}
	onDisk := func(path string) string {
		if label.Within(path, workspace.OutputDir) {
			return filepath.Join(out, strings.TrimPrefix(path, workspace.OutputDir))
		}
		return filepath.Join(root, path)
	}
	for folder, links := range folders {
		dir := onDisk(folder)
		if err := removeOtherLinks(dir, links); err != nil {
			return err
		}
		for name, link := range links {
			at := filepath.Join(dir, name)
			if !filepath.IsAbs(link.Target) && link.Forwarder == "" {
				if link.Target, err = filepath.Rel(filepath.Dir(at), onDisk(link.Target)); err != nil {
					return err
				}
			}
			if err := writeLink(at, link); err != nil {
				return err
			}
		}
	}
	return nil
}

var forwarder = regexp.MustCompile(`^#include "[^\n]*"\n$`)

func removeOtherLinks(dir string, links map[string]rules.Link) error {
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, wanted := links[name]; err != nil || wanted || entry.IsDir() {
			return err
		}
		path := filepath.Join(dir, name)
		if entry.Type() != fs.ModeSymlink {
			if text, _ := toolchain.ReadFile(path, 1<<16); !forwarder.Match(text) {
				return nil
			}
		}
		return os.Remove(path)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func writeLink(path string, link rules.Link) error {
	if link.Forwarder == "" {
		if target, _ := os.Readlink(path); target == link.Target {
			return nil
		}
	} else if text, _ := os.ReadFile(path); string(text) == link.Forwarder {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// Writing over a symlink would change the user's header.
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if link.Forwarder != "" {
		return os.WriteFile(path, []byte(link.Forwarder), 0o666)
	}
	// A tool that takes no lock may just have made the same one.
	if err := os.Symlink(link.Target, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
