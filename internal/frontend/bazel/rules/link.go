package rules

import (
	"cmp"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/rapidhash"
)

// linkOrder lists a library and all below it, each before those that it depends
// on, and otherwise in the order of deps.
func linkOrder(top *library) []*library {
	order := postorder(top, func(l *library) iter.Seq2[int, *library] { return slices.Backward(l.deps) })
	slices.Reverse(order)
	return order
}

// link adds the step that links objects with top's libraries. The request says
// what kind of file to make.
func (r *rule) link(out file, objects []file, top *library, static bool, req driver.SpellRequest) {
	order := linkOrder(top)
	s := step{name: "link", inputs: paths(slices.Concat(objects, r.deviceLink(order))), outputs: []string{out.path}}
	for _, l := range order {
		for _, lib := range r.libraryFiles(l, static) {
			if s.implicit = append(s.implicit, lib.path); lib.link != "" {
				s.linked += rapidhash.String(lib.path)
			}
		}
		s.implicit = append(s.implicit, paths(l.linkInputs)...)
	}
	req.Kind, req.Language, req.Mode = driver.Link, driver.CXX, r.Mode
	req.Inputs, req.Output = s.inputs, out.path
	role := driver.CXXCompiler
	if r.failure == nil && r.platform().isMSVC() {
		role = driver.Linker
	}
	r.own(out.path)
	r.spell(role, func() driver.SpellRequest { return r.withLibraries(req, top, static) }, s)
}

// withLibraries adds to a link what it inherits. Folders that hold only declared
// libraries are searched before those that hold others too.
func (r *rule) withLibraries(req driver.SpellRequest, top *library, static bool) driver.SpellRequest {
	var declared, runPaths, otherRunPaths []string
	for _, l := range linkOrder(top) {
		for _, lib := range r.libraryFiles(l, static) {
			found := cmp.Or(lib.link, lib.path)
			req.Libraries = append(req.Libraries, driver.Library{Path: found, WholeArchive: lib.whole, Shared: lib.shared})
			// An installed library has no label, and says itself where it is found.
			if lib.shared && lib.label.Name != "" {
				declared, runPaths = append(declared, path.Dir(found)), append(runPaths, r.runPath(req.Output, found))
				if req.Shared && r.kind == "cc_binary" && r.platform().sharesLibraries() {
					// A program that takes it in srcs loads it from a folder of links.
					runPaths = append(runPaths, r.runPath(r.binDir+importsDir+"program/library", found))
				}
				if filepath.IsAbs(lib.path) {
					// This one still serves an output that is copied elsewhere.
					otherRunPaths = append(otherRunPaths, path.Dir(lib.path))
				}
			}
		}
		for _, name := range l.names {
			req.Libraries = append(req.Libraries, driver.Library{Name: name})
		}
		otherRunPaths, req.Flags = append(otherRunPaths, l.runPaths...), append(req.Flags, l.linkFlags...)
	}
	if len(otherRunPaths) > 0 {
		req.LibraryDirs = union(declared)
	}
	req.RunPaths, req.Flags = union(runPaths, otherRunPaths), append(req.Flags, r.linkFlags...)
	return req
}

func (r *rule) libraryFiles(l *library, static bool) []linked {
	files := make([]linked, len(l.files))
	for i, f := range l.files {
		if f.static != nil && (static || f.shared == nil) {
			files[i] = *f.static
			continue
		}
		var err error
		files[i], err = f.shared()
		r.fail("", err)
	}
	return files
}

// runPath leads from an output to a shared library's folder. It is relative
// within the workspace, which can then be moved.
func (r *rule) runPath(out, lib string) string {
	dir := path.Dir(lib)
	if filepath.IsAbs(dir) {
		return dir
	}
	relative, err := filepath.Rel(path.Dir(out), dir)
	r.fail("", err)
	return filepath.ToSlash(relative)
}

// linkAlone makes a shared library of a rule's own objects. What they need of
// other libraries is left to the program that loads it.
func (r *rule) linkAlone(out file, objects []file, l *library) linked {
	r.link(out, objects, &library{linkFlags: l.linkFlags, linkInputs: l.linkInputs}, true, driver.SpellRequest{Shared: true})
	return linked{file: out, shared: true}
}

// shareWhenAsked lets dynamic links take a library as a shared one. The loader
// knows these by base name alone, so the name spells the whole label.
func (r *rule) shareWhenAsked(l *library, objects []file) {
	out := file{path: r.binDir + "/_solib/lib" + r.flatName() + ".so", label: r.label, generated: true}
	r.own(out.path)
	l.files[0].shared = sync.OnceValues(func() (linked, error) {
		shared := r.linkAlone(out, objects, l)
		return shared, r.failure
	})
}

// ccBinary serves cc_test too, which differs in linking dynamically by default.
func ccBinary(r *rule) {
	r.program(r.compileLibrary(nil, driver.SpellRequest{}))
}

// program links a rule's objects into an executable or a shared library.
func (r *rule) program(l *library, objects []file) {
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
	r.link(out, objects, l, r.linksStatically(), driver.SpellRequest{Shared: shared, Static: r.feature("fully_static_link", false)})
}

// linksStatically reports whether a program takes the archives of its libraries.
func (r *rule) linksStatically() bool {
	switch mode, _ := r.RC.Last("dynamic_mode"); {
	case r.prefix == "" && strings.EqualFold(mode.Value, "fully"):
		return false
	case r.prefix == "" && strings.EqualFold(mode.Value, "off"):
		return true
	}
	return r.boolean("linkstatic", r.kind != "cc_test" || !r.platform().sharesLibraries())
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
	r.link(out, objects, l, r.linksStatically(), driver.SpellRequest{Shared: true, Static: r.feature("fully_static_link", false)})
}
