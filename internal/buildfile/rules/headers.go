package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/buildfile/label"
)

// usage is what a compile needs in order to use a library and all that the
// library's headers use. Its lists are shared, and are never changed.
type usage struct {
	defines     []string
	quoteDirs   []string
	includeDirs []string
	systemDirs  []string
	// flags and standard come from installed libraries.
	flags    []string
	standard string
	// generated are the files that must exist before a compile starts. Which of
	// them it reads is learnt from the compiler.
	generated []string
}

// with adds the usage of dependencies. Their folders are searched after ours,
// and their defines come first.
func (u usage) with(deps []*library) usage {
	gather := func(field func(*usage) []string) [][]string {
		lists := make([][]string, len(deps))
		for i, dep := range deps {
			lists[i] = field(&dep.usage)
		}
		return lists
	}
	ownFirst := func(field func(*usage) []string) []string {
		return union(field(&u), union(gather(field)...))
	}
	u.defines = union(union(gather(func(u *usage) []string { return u.defines })...), u.defines)
	u.quoteDirs = ownFirst(func(u *usage) []string { return u.quoteDirs })
	u.includeDirs = ownFirst(func(u *usage) []string { return u.includeDirs })
	u.systemDirs = ownFirst(func(u *usage) []string { return u.systemDirs })
	u.flags = ownFirst(func(u *usage) []string { return u.flags })
	u.generated = ownFirst(func(u *usage) []string { return u.generated })
	for _, dep := range deps {
		u.standard = max(u.standard, dep.usage.standard)
	}
	return u
}

// roots are the folders from which the rule's headers, source and generated, are
// included by their full paths.
func (r *rule) roots() []string {
	return []string{path.Join(r.pkg.RepositoryDir(), "."), outputRoot(r.label.Repo)}
}

// publicUsage is what the rule's own attributes and deps ask of its dependents.
func (r *rule) publicUsage(deps []*library, privateHeaders []file) usage {
	u := usage{defines: r.defines("defines"), quoteDirs: r.roots()}
	for _, entry := range r.list("includes") {
		dir := path.Join(r.label.Package, expander{rule: r, attribute: "includes"}.expand(entry))
		if path.IsAbs(entry) || label.Within(dir, "..") {
			r.failf("includes", "%q is outside the repository", entry)
		}
		for _, root := range u.quoteDirs {
			u.systemDirs = append(u.systemDirs, path.Join(root, dir))
		}
	}
	headers := r.filesOf("hdrs", "textual_hdrs")
	if dir, ok := r.forward(headers); ok {
		u.includeDirs = []string{dir}
	}
	for _, header := range slices.Concat(headers, privateHeaders) {
		if header.generated {
			u.generated = append(u.generated, header.path)
		}
	}
	u = u.with(deps)
	u.generated = r.group("headers", u.generated)
	return u
}

// defines reads a list in which each entry is one word.
func (r *rule) defines(name string) []string {
	var all []string
	for _, entry := range r.list(name) {
		words := r.words(name, entry)
		if len(words) != 1 {
			r.failf(name, "%q must be one word; quote its spaces", entry)
		}
		all = append(all, words...)
	}
	return all
}

// renamer gives the names by which files are included or imported, when a rule
// strips one prefix from their paths and adds another.
type renamer struct {
	*rule
	stripAttribute string
	strip, prefix  string
}

func (r *rule) renamer(stripAttribute, prefixAttribute string) (renamer, bool) {
	strip, stripped := attribute[string](r, stripAttribute)
	prefix := r.text(prefixAttribute)
	if prefix != "" && label.CheckName(path.Clean(prefix)) != nil && path.Clean(prefix) != "." {
		r.failf(prefixAttribute, "%q must be a relative path without ..", prefix)
	}
	n := renamer{r, stripAttribute, path.Join("/", r.label.Package, strip), prefix}
	if path.IsAbs(strip) {
		n.strip = path.Clean(strip)
	}
	n.strip = n.strip[1:]
	return n, stripped || prefix != ""
}

func (n renamer) rename(f file) string {
	if !label.Within(f.label.Path(), n.strip) {
		n.failf(n.stripAttribute, "%s is not under %s", f.label, n.strip)
	}
	return path.Join(n.prefix, strings.TrimPrefix(strings.TrimPrefix(f.label.Path(), n.strip), "/"))
}

// forward makes a folder in which the headers, and no others, have the names
// that strip_include_prefix and include_prefix give them. It holds one-line
// headers rather than links, which Windows does not allow.
func (r *rule) forward(headers []file) (string, bool) {
	n, renamed := r.renamer("strip_include_prefix", "include_prefix")
	if !renamed || len(headers) == 0 {
		return "", false
	}
	originals := map[string]string{}
	for _, header := range headers {
		originals[n.rename(header)] = header.path
	}
	return r.forwarders("_virtual_includes", originals), r.failure == nil
}

// forwarders notes headers that only include others, and returns their folder.
func (r *rule) forwarders(kind string, originals map[string]string) string {
	dir := r.output(path.Join(kind, r.label.Name)).path
	contents := make(map[string]string, len(originals))
	for name, original := range originals {
		// The compiler looks beside the including file first, and could find
		// another of these there. Otherwise it finds the path from the root.
		if _, shadowed := originals[path.Join(path.Dir(name), original)]; shadowed {
			original = strings.Repeat("../", strings.Count(path.Join(dir, name), "/")) + original
		}
		contents[name] = `#include "` + original + "\"\n"
	}
	if r.failure == nil {
		r.Forwarders[dir] = contents
	}
	return dir
}
