package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// sources are the files of srcs, by what is done with them.
type sources struct {
	compiled []file
	headers  []file
	objects  []file
	prebuilt []linked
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

func isSharedLibrary(name string) bool {
	ext := path.Ext(name)
	return ext == ".so" || ext == ".dylib" || ext == ".dll" || strings.Contains(path.Base(name), ".so.")
}

func (r *rule) sources() sources {
	var s sources
	whole := r.rule.Attrs["alwayslink"] != nil && r.boolean("alwayslink", false)
	for _, f := range r.filesOf("srcs") {
		lang, compiled := language(f)
		switch ext := path.Ext(f.path); {
		case lang == driver.CUDA && r.kind != "cuda_library":
			r.failf("srcs", "%s belongs in a cuda_library", f.label)
		case compiled:
			s.compiled = append(s.compiled, f)
		case ext == ".o" || ext == ".obj":
			s.objects = append(s.objects, f)
		case ext == ".a" || ext == ".lib" || ext == ".lo":
			s.prebuilt = append(s.prebuilt, linked{file: f, whole: whole || ext == ".lo"})
		case ext == ".dll":
			r.needAtRunTime([]file{f})
		case isSharedLibrary(f.path):
			s.prebuilt = append(s.prebuilt, linked{file: f, shared: true})
		default:
			s.headers = append(s.headers, f)
		}
	}
	return s
}

// compile adds a step for each source, and returns the objects. The request holds
// what is particular to the kind of rule.
func (r *rule) compile(sources []file, u usage, base driver.SpellRequest) []file {
	if len(sources) == 0 {
		return nil
	}
	base.Kind, base.Mode, base.PIC, base.Standard = driver.Compile, r.Mode, true, u.standard
	base.Defines = slices.Concat(u.defines, base.Defines, r.defines("local_defines"))
	base.QuoteDirs = union([]string{".", BinDir}, u.quoteDirs)
	if r.label.Repo != "" {
		// Its own headers come before any of the main repository with their paths.
		base.QuoteDirs = union(r.roots(), base.QuoteDirs)
	}
	base.IncludeDirs, base.SystemDirs = u.includeDirs, u.systemDirs
	extraInputs := paths(r.filesOf("additional_compiler_inputs"))

	objects := make([]file, len(sources))
	for i, source := range sources {
		req := base
		objects[i] = r.object(source)
		req.Inputs, req.Output = []string{source.path}, objects[i].path
		role := r.adapt(&req, source, u.flags)
		r.spell(role, req, step{
			name:      "compile",
			subject:   source.path,
			inputs:    req.Inputs,
			implicit:  extraInputs,
			orderOnly: u.generated,
		})
	}
	return objects
}

// adapt fits a request to the language of its source, and says who compiles it.
func (r *rule) adapt(req *driver.SpellRequest, source file, inherited []string) driver.Role {
	req.Language, _ = language(source)
	if req.Language == driver.CUDA {
		req.Flags, req.HostFlags = r.options("copts"), slices.Concat(inherited, r.options("host_copts"))
		req.HostCompiler = r.hostCompiler()
		return driver.CUDACompiler
	}
	req.Architectures, req.SeparateDeviceCode = nil, false
	common := "copts"
	if r.kind == "cuda_library" {
		common = "host_copts"
	}
	req.Flags = slices.Concat(inherited, r.options(common))
	if req.Language == driver.CXX {
		req.Flags = append(req.Flags, r.options("cxxopts")...)
		return driver.CXXCompiler
	}
	req.Standard = ""
	if req.Language == driver.C {
		req.Flags = append(req.Flags, r.options("conlyopts")...)
	}
	return driver.CCompiler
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
