package rules

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
)

// linkOrder lists a library and all below it, each before those that it depends
// on, and otherwise in the order of deps.
func linkOrder(top *library) []*library {
	var order []*library
	seen := map[*library]bool{}
	var visit func(*library)
	visit = func(l *library) {
		if seen[l] {
			return
		}
		seen[l] = true
		for _, dep := range slices.Backward(l.deps) {
			visit(dep)
		}
		order = append(order, l)
	}
	visit(top)
	slices.Reverse(order)
	return order
}

// link adds the step that links objects with top's libraries. The request says
// what kind of file to make.
func (r *rule) link(out file, objects []file, top *library, static bool, req driver.SpellRequest) {
	order := linkOrder(top)
	objects = slices.Concat(objects, r.deviceLink(order))
	s := step{name: "link", inputs: paths(objects)}
	for _, l := range order {
		for _, lib := range r.libraryFiles(l, static) {
			req.Libraries = append(req.Libraries, driver.Library{Path: lib.path, WholeArchive: lib.whole, Shared: lib.shared})
			s.implicit = append(s.implicit, lib.path)
			// An installed library has no label, and says itself where it is found.
			if lib.shared && lib.label.Name != "" {
				req.RunPaths = union(req.RunPaths, []string{r.runPath(out, lib.file)})
			}
		}
		for _, name := range l.names {
			req.Libraries = append(req.Libraries, driver.Library{Name: name})
		}
		req.RunPaths = union(req.RunPaths, l.runPaths)
		req.Flags = append(req.Flags, l.linkFlags...)
		s.implicit = append(s.implicit, paths(l.linkInputs)...)
	}
	req.Kind, req.Language, req.Mode = driver.Link, driver.CXX, r.Mode
	req.Inputs, req.Output = s.inputs, out.path
	role := driver.CXXCompiler
	if r.failure == nil && r.platform().isMSVC() {
		role = driver.Linker
	}
	r.spell(role, req, s)
}

func (r *rule) libraryFiles(l *library, static bool) []linked {
	switch {
	case !static && l.shared != nil:
		shared, err := l.shared()
		r.fail("", err)
		return append([]linked{shared}, l.prebuilt...)
	case l.archive != nil:
		return append([]linked{*l.archive}, l.prebuilt...)
	}
	return l.prebuilt
}

// runPath leads from an output to a shared library's folder. It is relative
// within the workspace, which can then be moved.
func (r *rule) runPath(out, lib file) string {
	dir := path.Dir(lib.path)
	if filepath.IsAbs(dir) {
		return dir
	}
	relative, err := filepath.Rel(path.Dir(out.path), dir)
	r.fail("", err)
	return filepath.ToSlash(relative)
}

// linkAlone makes a shared library of a rule's own objects. What they need of
// other libraries is left to the program that loads it.
func (r *rule) linkAlone(out file, objects []file) linked {
	r.link(out, objects, &library{}, true, driver.SpellRequest{Shared: true})
	return linked{file: out, shared: true}
}

// shareWhenAsked lets dynamic links take a library as a shared one. The loader
// knows these by base name alone, so the name spells the whole label.
func (r *rule) shareWhenAsked(l *library, objects []file) {
	l.shared = sync.OnceValues(func() (linked, error) {
		name := strings.NewReplacer("_", "_U", "/", "_S", ":", "_C", "@", "_A").Replace(strings.TrimPrefix(r.label.String(), "//"))
		out := file{path: BinDir + "/_solib/lib" + name + ".so", label: r.label, generated: true}
		shared := r.linkAlone(out, objects)
		return shared, r.failure
	})
}

// ccBinary serves cc_test too, which differs in linking dynamically by default.
func ccBinary(r *rule) {
	l, objects := r.compileLibrary(nil, driver.SpellRequest{})
	if r.failure != nil {
		return
	}
	shared := r.boolean("linkshared", false)
	out := r.decorated(r.platform().program())
	switch {
	case shared && isSharedLibrary(r.label.Name), !shared && path.Ext(r.label.Name) == ".exe":
		out = r.output(r.label.Name)
	case shared:
		out = r.decorated(r.platform().sharedLibrary())
	}
	r.files = []file{out}
	static := r.boolean("linkstatic", r.kind != "cc_test" || !r.platform().sharesLibraries())
	r.link(out, objects, l, static, driver.SpellRequest{Shared: shared})
}

func pyExtension(r *rule) {
	module := r.text("module_name")
	if module == "" {
		module = path.Base(r.label.Name)
	}
	if strings.ContainsAny(module, "./\\- ") {
		r.failf("", "Python cannot import a module called %q; set module_name", module)
	}
	python := r.builtin("@python")
	var base driver.SpellRequest
	if slices.ContainsFunc(linkOrder(&library{deps: r.libraries("deps")}), func(l *library) bool { return l.installed == "torch" }) {
		base.Defines = []string{"TORCH_EXTENSION_NAME=" + module}
	}
	l, objects := r.compileLibrary(python, base)
	if r.failure != nil {
		return
	}
	suffix, err := r.Installed.ExtensionSuffix(r.ctx)
	r.fail("", err)
	out := r.output(path.Join(path.Dir(r.label.Name), module+suffix))
	r.files = []file{out}
	r.link(out, objects, l, r.boolean("linkstatic", true), driver.SpellRequest{Shared: true})
}
