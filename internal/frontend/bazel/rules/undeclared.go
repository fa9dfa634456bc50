package rules

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
	"github.com/saggar-build/saggar/toolchain"
)

// Bazel's sandbox hides from a compile every file that it does not declare. Here
// they stay in sight, but for those that would be found in place of a declared
// header, such as the config.h that a configure script has left.

// includeName is a name by which a header is included, other than a source's
// path from the root.
type includeName struct{ name, path string }

// includeNames are those that a library's folders give to its headers.
func includeNames(u usage, renamed map[string]file) []includeName {
	var names []includeName
	for name, header := range renamed {
		names = append(names, includeName{name, header.path})
	}
	for _, header := range u.declared {
		if header.generated {
			names = append(names, includeName{header.label.Path(), header.path})
		}
		for _, dir := range u.systemDirs {
			if name, ok := strings.CutPrefix(header.path, strings.TrimPrefix(dir+"/", "./")); ok {
				names = append(names, includeName{name, header.path})
			}
		}
	}
	return names
}

// entries lists a folder in order, once.
func (a *Analysis) entries(dir string) []string {
	names, ok := a.listings[dir]
	if !ok {
		// A folder that cannot be listed holds no header that could be found.
		list, _ := os.ReadDir(toolchain.Abs(a.workspace.Root, dir))
		for _, entry := range list {
			names = append(names, entry.Name())
		}
		a.listings[dir] = names
	}
	return names
}

func (a *Analysis) isFile(name string) bool {
	if _, listed := slices.BinarySearch(a.entries(path.Dir(name)), path.Base(name)); !listed {
		return false
	}
	info, err := os.Stat(toolchain.Abs(a.workspace.Root, name))
	return err == nil && !info.IsDir()
}

// shadowing lists the undeclared files that have the name of a declared header, in
// a folder that the sources search.
func (c *compilation) shadowing(sources []file) []string {
	u := c.usage()
	// Names are kept by their first part, so that most folders need no closer look.
	names := map[string][]includeName{}
	for _, n := range u.names {
		first, _, _ := strings.Cut(n.name, "/")
		names[first] = append(names[first], n)
	}
	if len(names) == 0 {
		return nil
	}
	declared := sync.OnceValue(func() map[string]bool {
		all := map[string]bool{}
		for _, f := range sources {
			all[f.path] = true
		}
		for l := range preorder(c.top, func(l *library) []*library { return l.public }) {
			for _, f := range l.usage.declared {
				all[f.path] = true
			}
		}
		return all
	})
	var dirs, found []string
	for _, f := range slices.Concat(sources, c.top.usage.declared) {
		dirs = append(dirs, path.Dir(f.path))
	}
	for _, dir := range union(dirs, []string{"."}, u.quoteDirs, u.systemDirs) {
		if label.Within(dir, workspace.OutputDir) || filepath.IsAbs(dir) {
			continue
		}
		for _, first := range c.entries(dir) {
			for _, n := range names[first] {
				at := path.Join(dir, n.name)
				if at != n.path && c.isFile(at) && !declared()[at] {
					found = append(found, at)
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// folderWithout returns a folder of links that is like the root, but lacks some
// files. A command that runs there spells every path as it would in the root.
func (c *compilation) folderWithout(hidden []string, sources []file) string {
	if len(hidden) == 0 || c.ForQuery || !c.hasSymlinks() {
		return ""
	}
	// Local repositories may lie above the root, so it mirrors a folder that holds them.
	top := c.workspace.Root
	for _, used := range slices.Concat(c.usage().quoteDirs, paths(sources)) {
		for !filepath.IsAbs(used) && top != "/" && !label.Within(path.Join(c.workspace.Root, used), top) {
			top = path.Dir(top)
		}
	}
	fromTop := func(name string) string {
		return strings.TrimPrefix(path.Join(c.workspace.Root, name)[len(top):], "/")
	}
	mirror := folderNamedFor("v", append([]string{fromTop(".")}, hidden...))
	if c.Links[mirror] == nil {
		// The folders on the way to what is left out are real, and all else is a link.
		links, opened := map[string]Link{}, map[string]bool{}
		for _, name := range append(hidden, workspace.OutputDir) {
			for dir := path.Dir(fromTop(name)); !opened[dir]; dir = path.Dir(dir) {
				opened[dir] = true
			}
		}
		for dir := range opened {
			for _, entry := range c.entries(path.Join(top, dir)) {
				target, err := filepath.Rel(c.workspace.Root, path.Join(top, dir, entry))
				if name := path.Join(dir, entry); err == nil && !opened[name] && !slices.Contains(hidden, target) {
					links[name] = Link{Target: target}
				}
			}
		}
		c.Links[mirror] = links
	}
	return path.Join(mirror, fromTop("."))
}
