package rules

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/rapidhash"
	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
)

// usage is what a compile needs in order to use a library's headers.
type usage struct {
	defines     []string
	quoteDirs   []string
	includeDirs []string
	systemDirs  []string
	// flags and standard come from installed libraries.
	flags    []string
	standard string
	// declared are a library's own headers. They are not part of a whole usage.
	declared []file
	// generated are the headers that steps make.
	generated []file
	names     []includeName
	// linked is a hash of where the links in includeDirs lead.
	linked uint64
}

// wholeUsage is that of a library and of all that its headers use. Their folders
// are searched after its own, and their defines come first.
func wholeUsage(top *library) usage {
	var u usage
	for l := range preorder(top, func(l *library) []*library { return l.public }) {
		u.quoteDirs = append(u.quoteDirs, l.usage.quoteDirs...)
		u.includeDirs = append(u.includeDirs, l.usage.includeDirs...)
		u.systemDirs = append(u.systemDirs, l.usage.systemDirs...)
		u.flags = append(u.flags, l.usage.flags...)
		u.generated = append(u.generated, l.usage.generated...)
		u.names = append(u.names, l.usage.names...)
		u.linked += l.usage.linked
		u.standard = max(u.standard, l.usage.standard)
	}
	for _, l := range postorder(top, func(l *library) iter.Seq2[int, *library] { return slices.All(l.public) }) {
		u.defines = append(u.defines, l.usage.defines...)
	}
	u.defines, u.flags, u.generated = union(u.defines), union(u.flags), union(u.generated)
	u.quoteDirs, u.includeDirs, u.systemDirs = union(u.quoteDirs), union(u.includeDirs), union(u.systemDirs)
	return u
}

// searched moves the folders that are in the tree of outputs to a view of it, and
// drops those that hold none of the generated headers.
func (a *Analysis) searched(dirs []string, generated []file, view string) []string {
	// A header's folders map to false. It maps to true, as it may be a folder too.
	holds := map[string]bool{}
	for _, f := range generated {
		holds[f.path] = true
		for dir := path.Dir(f.path); dir != "."; dir = path.Dir(dir) {
			if _, known := holds[dir]; known {
				break
			}
			holds[dir] = false
		}
	}
	var kept []string
	for _, dir := range dirs {
		if !label.Within(dir, a.binDir) {
			kept = append(kept, dir)
			continue
		}
		_, wanted := holds[dir]
		for above := dir; len(holds) > 0 && !wanted && above != a.binDir; above = path.Dir(above) {
			wanted = holds[above]
		}
		if wanted {
			kept = append(kept, view+dir[len(a.binDir):])
		}
	}
	return kept
}

// roots are the folders from which the rule's headers, source and generated, are
// included by their full paths.
func (r *rule) roots() []string {
	return []string{path.Join(r.pkg.RepositoryDir(), "."), r.outputRoot(r.label.Repo)}
}

// publicUsage is what the rule's own attributes ask of its dependents, and the
// files that must exist before one of them is compiled.
func (r *rule) publicUsage(privateHeaders []file) (usage, []string) {
	u := usage{defines: append(r.defines("defines"), r.defines("host_defines")...), quoteDirs: r.roots()}
	for _, entry := range r.list("includes") {
		dir := path.Join(r.label.Package, expander{rule: r, attribute: "includes"}.expand(entry))
		if path.IsAbs(entry) || label.Within(dir, "..") {
			r.failf("includes", "%q is outside the repository", entry)
		}
		for _, root := range u.quoteDirs {
			u.systemDirs = append(u.systemDirs, path.Join(root, dir))
		}
	}
	u.declared = slices.Concat(r.filesOf("hdrs", "textual_hdrs"), privateHeaders)
	renamed := r.renamedHeaders()
	u.generated, u.names = onlyGenerated(u.declared), includeNames(u, renamed)
	needed := paths(u.generated)
	if len(renamed) > 0 {
		// The folder of a/b must not be within that of a.
		dir := r.output(path.Join("_virtual_includes", strings.ReplaceAll(r.label.Name, "/", "_S"))).path
		u.includeDirs, needed = []string{dir}, append(needed, r.linkHeaders(dir, renamed)...)
		for name, header := range renamed {
			r.own(path.Join(dir, name))
			u.linked += rapidhash.String(name + "\x00" + header.path)
		}
	}
	return u, needed
}

func onlyGenerated(files []file) []file {
	return slices.DeleteFunc(slices.Clone(files), func(f file) bool { return !f.generated })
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

// renamedHeaders are the headers by the names that strip_include_prefix and
// include_prefix give them. A textual header elsewhere keeps only its path.
func (r *rule) renamedHeaders() map[string]file {
	n, renamed := r.renamer("strip_include_prefix", "include_prefix")
	if !renamed {
		return nil
	}
	headers := map[string]file{}
	for _, header := range r.filesOf("textual_hdrs") {
		if label.Within(header.label.Path(), n.strip) {
			headers[n.rename(header)] = header
		}
	}
	for _, header := range r.filesOf("hdrs") {
		headers[n.rename(header)] = header
	}
	return headers
}
