package rules

import (
	"path"
	"slices"

	"github.com/saggar-build/saggar/driver"
)

// library is what a target gives to the compiles and links of its dependents.
type library struct {
	// usage is its own. That of the public libraries is its dependents' too.
	usage  usage
	public []*library
	// deps are linked after it.
	deps []*library
	// headers stands for the files that must exist before a dependent is compiled.
	// Which of them that reads is learnt from the compiler.
	headers []string
	// built stands for its archive and headers, and those of all below it.
	built []string
	// installed is the name of a library that was found on this machine.
	installed string

	// files are linked in this order. Its own objects come first.
	files []forms
	// names are libraries that the linker finds by itself.
	names     []string
	runPaths  []string
	linkFlags []string
	// linkInputs are files that linkFlags name.
	linkInputs []file

	// deviceObjects wait for a device link, for these architectures.
	deviceObjects []file
	architectures []string
}

// linked is a library file.
type linked struct {
	file
	shared bool
	// whole keeps the members that nothing refers to.
	whole bool
	// link, if set, is the path by which the linker and the loader find it.
	link string
}

// forms are the files of one library, of which a link takes one.
type forms struct {
	static *linked
	// shared, if set, makes the form that a dynamic link takes.
	shared func() (linked, error)
}

func sharedForm(lib linked) func() (linked, error) {
	return func() (linked, error) { return lib, nil }
}

// libraries are the libraries that an attribute names.
func (r *rule) libraries(name string) []*library {
	var libraries []*library
	for _, t := range r.deps(name) {
		if actual := t.resolved(); actual.library != nil {
			libraries = append(libraries, actual.library)
		} else if len(linkerScripts(t)) == 0 {
			r.failf(name, "%s is a %s, not a C++ library", t.label, actual.kind)
		}
	}
	r.inheritRuntime(r.deps(name))
	return libraries
}

func linkerScripts(t *target) []file {
	if t.resolved().library != nil {
		return nil
	}
	if files, _ := t.allFiles(); len(files) == 1 && slices.Contains([]string{".ld", ".lds", ".ldscript"}, path.Ext(files[0].path)) {
		return files
	}
	return nil
}

// builtin is a library that a kind of rule depends on without being told to.
func (r *rule) builtin(text string) []*library {
	t := r.lookup("", text)
	if t == nil {
		return nil
	}
	if t.resolved().library == nil {
		r.failf("", "%s is not a C++ library", t.label)
		return nil
	}
	return []*library{t.resolved().library}
}

// compileLibrary does what all C++ rules share. It returns the rule as a library
// with no archive yet, and its objects.
func (r *rule) compileLibrary(implied []*library, base driver.SpellRequest) (*library, []file) {
	src := r.sources()
	public, private := append(r.libraries("deps"), implied...), r.libraries("implementation_deps")
	own, headers := r.publicUsage(src.headers)
	l := r.newLibrary(own, headers, public)
	l.deps, l.files = slices.Concat(public, private), r.prebuiltForms(src.prebuilt)
	l.linkFlags, l.linkInputs = r.linkOptions(), r.filesOf("additional_linker_inputs")
	for _, t := range r.deps("deps") {
		l.linkInputs = union(l.linkInputs, linkerScripts(t))
	}
	return l, append(r.compile(src.compiled, l, private, base), src.objects...)
}

// newLibrary has no files yet. Headers are the generated files of its own usage.
func (r *rule) newLibrary(own usage, headers []string, public []*library) *library {
	for _, dep := range public {
		headers = append(headers, dep.headers...)
	}
	return &library{usage: own, public: public, deps: public, headers: r.group("headers", headers)}
}

// linkOptions reads linkopts, where a word may be the label of a linker script
// in deps.
func (r *rule) linkOptions() []string {
	if r.rule.Attrs["win_def_file"] != nil && r.platform().os == "windows" && r.text("win_def_file") != "" {
		r.unsupportedf("", "not supported: win_def_file")
	}
	options := append(r.options("linkopts"), r.options("host_linkopts")...)
	for _, t := range r.deps("deps") {
		for _, script := range linkerScripts(t) {
			for i, word := range options {
				if l, err := r.workspace.ParseLabel(word, r.label); err == nil && l == t.label {
					options[i] = script.path
				}
			}
		}
	}
	return options
}

func ccLibrary(r *rule) {
	l, objects := r.compileLibrary(nil, driver.SpellRequest{})
	r.library = l
	if r.archive(l, objects); len(objects) == 0 || r.boolean("linkstatic", false) || !r.sharesLibraries() {
		return
	}
	// A cc_binary may have taken the name for a library that is complete.
	if shared := r.decorated(r.platform().sharedLibrary()); r.pkg.Rule(shared.label.Name) == nil {
		r.own(shared.path)
		r.moreFiles = func() {
			r.files = append(r.files, r.linkAlone(shared, objects, l).file)
			r.err = r.failure
		}
	}
	r.shareWhenAsked(l, objects)
}

func (r *rule) sharesLibraries() bool {
	return r.platform().sharesLibraries() && r.feature("supports_dynamic_linker", true)
}

// archive completes a library with its objects, if it has any.
func (r *rule) archive(l *library, objects []file) {
	built := slices.Clone(l.headers)
	for _, dep := range l.deps {
		built = append(built, dep.built...)
	}
	if len(objects) > 0 {
		out := r.decorated(r.platform().archive())
		l.files = slices.Insert(l.files, 0, forms{static: &linked{file: out, whole: r.boolean("alwayslink", false)}})
		r.files, built = append(r.files, out), append(built, out.path)
		r.own(out.path)
		req := driver.SpellRequest{Kind: driver.Archive, Inputs: paths(objects), Output: out.path}
		r.spell(driver.Archiver, func() driver.SpellRequest { return req }, step{name: "archive", inputs: req.Inputs, outputs: []string{out.path}})
	}
	l.built = r.group("built", built)
}
