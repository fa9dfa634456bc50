package rules

import (
	"path"
	"slices"

	"github.com/saggar-build/saggar/driver"
)

// library is what a target gives to the compiles and links of its dependents.
type library struct {
	usage usage
	// deps are linked after it.
	deps []*library
	// installed is the name of a library that was found on this machine.
	installed string

	// archive holds its own objects, if it has any.
	archive *linked
	// shared, if set, makes the form of archive that a dynamic link takes.
	shared func() (linked, error)
	// prebuilt are linked after its own objects.
	prebuilt []linked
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
	files := t.resolved().files
	if len(files) == 1 && slices.Contains([]string{".ld", ".lds", ".ldscript"}, path.Ext(files[0].path)) {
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
	l := &library{
		usage:      r.publicUsage(public, src.headers),
		deps:       slices.Concat(public, private),
		prebuilt:   src.prebuilt,
		linkFlags:  r.linkOptions(),
		linkInputs: r.filesOf("additional_linker_inputs"),
	}
	for _, t := range r.deps("deps") {
		l.linkInputs = union(l.linkInputs, linkerScripts(t))
	}
	return l, append(r.compile(src.compiled, l.usage.with(private), base), src.objects...)
}

// linkOptions reads linkopts, where a word may be the label of a linker script
// in deps.
func (r *rule) linkOptions() []string {
	options := r.options("linkopts")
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
	if !r.archive(l, objects) || r.boolean("linkstatic", false) || !r.platform().sharesLibraries() {
		return
	}
	r.moreFiles = func() {
		shared := r.decorated(r.platform().sharedLibrary())
		// A cc_binary may have taken the name for a library that is complete.
		if r.pkg.Rule(shared.label.Name) == nil {
			r.files = append(r.files, r.linkAlone(shared, objects).file)
			r.err = r.failure
		}
	}
	r.shareWhenAsked(l, objects)
}

// archive gives a library its objects, and reports whether there were any.
func (r *rule) archive(l *library, objects []file) bool {
	if len(objects) == 0 {
		return false
	}
	l.archive = &linked{file: r.decorated(r.platform().archive()), whole: r.boolean("alwayslink", false)}
	r.files = append(r.files, l.archive.file)
	req := driver.SpellRequest{Kind: driver.Archive, Inputs: paths(objects), Output: l.archive.path}
	r.spell(driver.Archiver, req, step{name: "archive", inputs: req.Inputs})
	return true
}
