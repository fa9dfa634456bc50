package rules

import (
	"path"
	"regexp"
	"slices"

	"github.com/saggar-build/saggar/driver"
)

// sources are the files of srcs, by what is done with them.
type sources struct {
	compiled []file
	headers  []file
	objects  []file
	prebuilt []file
}

func language(f file) (driver.Language, bool) {
	switch path.Ext(f.path) {
	case ".c":
		return driver.C, true
	case ".cc", ".cpp", ".cxx", ".c++", ".C":
		return driver.CXX, true
	case ".cu":
		return driver.CUDA, true
	case ".s", ".S", ".asm":
		return driver.Assembly, true
	}
	return "", false
}

var sharedLibraryName = regexp.MustCompile(`\.(dll|dylib|so(\.\d\w*)*)$`)

func isSharedLibrary(name string) bool { return sharedLibraryName.MatchString(name) }

func (r *rule) sources() sources {
	var s sources
	for _, f := range r.filesOf("srcs") {
		lang, compiled := language(f)
		switch ext := path.Ext(f.path); {
		case lang == driver.CUDA && !r.isCUDA():
			r.failf("srcs", "%s belongs in a cuda_library", f.label)
		case compiled:
			s.compiled = append(s.compiled, f)
		case slices.Contains([]string{".m", ".mm", ".ifso", ".tbd", ".rlib"}, ext):
			r.unsupportedf("srcs", "not supported: %s files, such as %s", ext, f.label)
		case ext == ".o" || ext == ".obj":
			s.objects = append(s.objects, f)
		case ext == ".dll":
			r.needAtRunTime([]file{f})
		case ext == ".a" || ext == ".lib" || ext == ".lo" || isSharedLibrary(f.path):
			s.prebuilt = append(s.prebuilt, f)
		default:
			s.headers = append(s.headers, f)
		}
	}
	return s
}

// compile adds a step for each source of a library, and returns the objects. They
// may also use the private libraries. The request holds what is particular to the
// kind of rule.
func (r *rule) compile(sources []file, own *library, private []*library, base driver.SpellRequest) []file {
	if len(sources) == 0 {
		return nil
	}
	extra := r.filesOf("additional_compiler_inputs")
	s := step{name: "compile", implicit: paths(extra)}
	c := &compilation{rule: r, top: &library{usage: own.usage, public: slices.Concat(own.public, private)}}
	c.top.usage.generated = slices.Concat(own.usage.generated, onlyGenerated(extra))
	c.top.usage.declared = slices.Concat(own.usage.declared, extra)
	s.dir = c.folderWithout(c.shadowing(sources), sources)
	c.view, s.orderOnly = r.view(c.usage().generated)
	s.linked = c.usage().linked
	for _, l := range append([]*library{own}, private...) {
		s.orderOnly = slices.Concat(s.orderOnly, l.headers)
	}
	base.Kind, base.Mode = driver.Compile, r.Mode
	base.PIC = r.feature("pic", true) && r.feature("supports_pic", true)
	base.Defines = slices.Concat(base.Defines, r.defines("local_defines"), r.defines("host_local_defines"))

	objects := make([]file, len(sources))
	for i, source := range sources {
		req := base
		objects[i] = r.object(source)
		req.Inputs, req.Output = []string{source.path}, objects[i].path
		role := r.adapt(&req, source)
		s.subject, s.inputs, s.outputs = source.path, req.Inputs, []string{req.Output}
		r.spell(role, func() driver.SpellRequest { return c.complete(req) }, s)
	}
	return objects
}

// compilation is what the sources of one rule have in common.
type compilation struct {
	*rule
	// top has the libraries whose headers they may use.
	top *library
	// view is the folder in which they find generated headers.
	view string
}

// usage is kept for one compilation at a time, whose sources come in a row.
func (c *compilation) usage() usage {
	if c.latest.top != c.top && !c.NoCommands {
		c.latest.top, c.latest.usage = c.top, wholeUsage(c.top)
	}
	return c.latest.usage
}

// complete adds to a request what it inherits.
func (c *compilation) complete(req driver.SpellRequest) driver.SpellRequest {
	u := c.usage()
	// A repository's own headers come before any of the main one with their paths.
	req.QuoteDirs = c.searched(union(c.roots(), []string{".", c.binDir}, u.quoteDirs), u.generated, c.view)
	req.IncludeDirs, req.SystemDirs = u.includeDirs, c.searched(u.systemDirs, u.generated, c.view)
	req.Defines = slices.Concat(u.defines, req.Defines)
	if req.Language == driver.CUDA {
		req.HostFlags = slices.Concat(u.flags, req.HostFlags)
	} else {
		req.Flags = slices.Concat(u.flags, req.Flags)
	}
	if req.Language == driver.CUDA || req.Language == driver.CXX {
		req.Standard = u.standard
	}
	return req
}

// adapt fits a request to the language of its source, and says who compiles it.
func (r *rule) adapt(req *driver.SpellRequest, source file) driver.Role {
	req.Language, _ = language(source)
	if req.Language == driver.CUDA {
		req.Flags = slices.Concat(r.cudaFlag("copts"), r.options("copts"))
		req.HostFlags = slices.Concat(r.compileFlags[driver.CXX], r.cudaFlag("host_copts"), r.options("host_copts"), r.perFileFlags(source))
		req.HostCompiler = r.hostCompiler()
		return driver.CUDACompiler
	}
	req.Architectures, req.SeparateDeviceCode = nil, false
	common := "copts"
	if r.isCUDA() {
		common = "host_copts"
	}
	role := driver.CCompiler
	switch req.Language {
	case driver.CXX:
		role, req.Flags = driver.CXXCompiler, slices.Concat(r.compileFlags[driver.CXX], r.options(common), r.options("cxxopts"))
	case driver.C:
		req.Flags = slices.Concat(r.compileFlags[driver.C], r.options(common), r.options("conlyopts"))
	default:
		req.Flags = slices.Concat(r.compileFlags[""], r.options(common))
	}
	req.Flags = append(req.Flags, r.perFileFlags(source)...)
	return role
}

// object names a source's object by its whole path, so that no two share one.
func (r *rule) object(source file) file {
	name := source.label.Name
	if !source.label.SamePackage(r.label) {
		name = path.Join("_"+source.label.Repo, source.label.Path())
	}
	return r.intermediate(name + r.platform().objectSuffix())
}

func (r *rule) intermediate(name string) file {
	return r.output(path.Join("_objs", r.label.Name, name))
}
