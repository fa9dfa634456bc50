package workspace

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
)

// ParsePattern reads a pattern that was typed in dir, a folder of the main
// repository.
func (w *Workspace) ParsePattern(text, dir string) (label.Pattern, error) {
	p, err := label.ParsePattern(text, dir)
	if err != nil {
		return p, err
	}
	if p.Bare && label.Within(p.Package, OutputDir) {
		return p, fmt.Errorf("%s is an output; name its target instead, as 'saggar tool targets' lists it", text)
	}
	if p.Bare && !w.main.isPackage(p.Package) {
		// The path names a target of the nearest package above it.
		whole := p.Package
		for p.Package != "" && !w.main.isPackage(p.Package) {
			p.Package = p.Package[:max(0, strings.LastIndexByte(p.Package, '/'))]
		}
		p.Name = strings.TrimPrefix(whole[len(p.Package):], "/")
	}
	p.Repo, err = w.canonicalName(p.Repo, "")
	return p, err
}

// Packages lists the packages that a wildcard covers, without evaluating them.
func (w *Workspace) Packages(p label.Pattern) ([]label.Label, error) {
	if !p.Recursive {
		return []label.Label{p.Label}, nil
	}
	r, err := w.repository(p.Repo)
	if err != nil {
		return nil, err
	}
	var found []label.Label
	var walk func(dir string)
	walk = func(dir string) {
		// A folder that cannot be listed holds no package that could be built.
		names, _ := r.list(dir)
		if dir != p.Package && (r.ignores(dir) || names.firstFile(rootMarkers) != "" || names["pyvenv.cfg"] != absent) {
			return
		}
		if r.isPackage(dir) {
			found = append(found, label.Label{Repo: p.Repo, Package: dir})
		}
		for _, name := range slices.Sorted(maps.Keys(names)) {
			if name[0] != '.' && (names[name] == folder || names[name] == linkedFolder && !strings.HasPrefix(name, "bazel-")) {
				walk(path.Join(dir, name))
			}
		}
	}
	if walk(p.Package); len(found) == 0 {
		return nil, fmt.Errorf("there is no BUILD file in or below %s", p.PackageString())
	}
	return found, nil
}

func (r *repository) ignores(dir string) bool {
	if r.ignored == nil {
		r.ignored = map[string]bool{}
		src, _ := r.read(".bazelignore")
		for line := range strings.Lines(string(src.text)) {
			r.ignored[path.Clean(strings.TrimSpace(line))] = true
		}
	}
	return r.ignored[dir]
}
