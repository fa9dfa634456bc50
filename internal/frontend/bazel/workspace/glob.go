package workspace

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.starlark.net/starlark"

	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
)

func (w *Workspace) glob(c call) (starlark.Value, error) {
	var include, exclude stringList
	excludeFolders, allowEmpty := starlark.Value(starlark.True), starlark.Value(starlark.True)
	if err := c.unpack("include?", &include, "exclude?", &exclude, "exclude_directories?", &excludeFolders, "allow_empty?", &allowEmpty); err != nil {
		return nil, err
	}
	for _, pattern := range slices.Concat(include, exclude) {
		if err := checkGlob(pattern); err != nil {
			return nil, fmt.Errorf("glob: invalid pattern %q: %w", pattern, err)
		}
	}
	g := globber{pkg: c.Package, folders: !bool(excludeFolders.Truth()), seen: map[globState]bool{}}
	for _, pattern := range include {
		if err := g.walk("", pattern); err != nil {
			return nil, fmt.Errorf("glob: %w", err)
		}
	}
	slices.Sort(g.found)
	found := slices.DeleteFunc(slices.Compact(g.found), func(name string) bool {
		return slices.ContainsFunc(exclude, func(pattern string) bool { return matchGlob(pattern, name) })
	})
	if len(found) == 0 && !allowEmpty.Truth() {
		return nil, fmt.Errorf("glob: nothing matches %q, and allow_empty is False", []string(include))
	}
	for i, name := range found {
		// The results are read as labels, where @ would start a repository.
		if name[0] == '@' {
			found[i] = ":" + name
		}
	}
	return newList(found), w.OnInput("glob", []byte(strings.Join(found, "\x00")))
}

func checkGlob(pattern string) error {
	for part := range strings.SplitSeq(pattern, "/") {
		if part != "**" && strings.Contains(part, "**") {
			return errors.New("** must be a whole part of the path")
		}
	}
	return label.CheckName(pattern)
}

// matchGlob knows only ?, * and **: brackets and braces stand for themselves.
func matchGlob(pattern, name string) bool {
	for _, special := range []string{"[", "]", "{", "}"} {
		pattern = strings.ReplaceAll(pattern, special, `\`+special)
	}
	return doublestar.MatchUnvalidated(pattern, name)
}

// globber lists only the folders that a pattern can reach, and never enters
// another package, or a folder that .bazelignore lists.
type globber struct {
	pkg     *Package
	folders bool
	found   []string
	// seen keeps a pattern with many ** from taking exponential time.
	seen map[globState]bool
}

type globState struct{ dir, pattern string }

func (g *globber) walk(dir, pattern string) error {
	if g.seen[globState{dir, pattern}] {
		return nil
	}
	g.seen[globState{dir, pattern}] = true
	r, here := g.pkg.repository, path.Join(g.pkg.Label.Package, dir)
	names, err := r.list(here)
	if err != nil {
		return err
	}
	part, rest, _ := strings.Cut(pattern, "/")
	below := rest
	if part == "**" {
		below = pattern
		if rest != "" {
			err = g.walk(dir, rest)
		}
	}
	for name, kind := range names {
		if kind == absent || !matchPart(part, name) || kind != regularFile && (r.isPackage(path.Join(here, name)) || r.ignores(path.Join(here, name))) {
			continue
		}
		if rest == "" && (kind == regularFile || g.folders) {
			g.found = append(g.found, path.Join(dir, name))
		}
		if below != "" && kind != regularFile {
			err = errors.Join(err, g.walk(path.Join(dir, name), below))
		}
	}
	return err
}

// matchPart matches one name. A hidden file matches a bare wildcard, but not a
// pattern such as *.cc.
func matchPart(part, name string) bool {
	if part == "*" || part == "**" {
		return true
	}
	return (name[0] != '.' || part[0] == '.') && matchGlob(part, name)
}
