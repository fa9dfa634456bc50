package rules

import (
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
	"github.com/saggar-build/saggar/toolchain/cuda"
)

// architecturesDefine gives the architectures of libraries that name none.
const architecturesDefine = "cuda_architectures"

func (r *rule) isCUDA() bool { return strings.HasPrefix(r.kind, "cuda_") }

// cudaLibrary serves cuda_objects too, whose device code is always linked later.
func cudaLibrary(r *rule) {
	l, objects := r.compileCUDA()
	r.library = l
	r.archive(l, objects)
}

func cudaBinary(r *rule) { r.program(r.compileCUDA()) }

// compileCUDA is compileLibrary for the CUDA rules.
func (r *rule) compileCUDA() (*library, []file) {
	base := driver.SpellRequest{Architectures: r.architectures(), SeparateDeviceCode: r.boolean("rdc", r.kind == "cuda_objects")}
	l, objects := r.compileLibrary(r.builtin("@cuda"), base)
	if !base.SeparateDeviceCode {
		return l, objects
	}
	l.architectures = base.Architectures
	for _, source := range r.filesOf("srcs") {
		if lang, _ := language(source); lang == driver.CUDA {
			l.deviceObjects = append(l.deviceObjects, r.object(source))
		}
	}
	return l, objects
}

// cudaFlag returns the values that were given to one of rules_cuda's flags.
func (r *rule) cudaFlag(name string) []string {
	return r.flagValues(label.Label{Repo: "rules_cuda", Package: "cuda", Name: name})
}

// architectures are the rule's own, or else the build's.
func (r *rule) architectures() []string {
	all := slices.Concat(r.list("architectures"), r.parseArchs(strings.Join(r.list("archs"), ";")))
	if len(all) == 0 {
		all = strings.FieldsFunc(r.Defines[architecturesDefine], func(c rune) bool { return c == ',' || c == ' ' })
	}
	if given := r.cudaFlag("archs"); len(all) == 0 && len(given) > 0 {
		all = r.parseArchs(given[len(given)-1])
	}
	for _, architecture := range all {
		if a, ok := cuda.ParseArchitecture(architecture); !ok || a.Form == cuda.LTO {
			r.failf("architectures", "%q is not like sm_80 or compute_90", architecture)
		}
	}
	return all
}

// parseArchs reads rules_cuda's form, such as compute_80:sm_80,compute_80;sm_90.
// Each part is made from one virtual architecture, so its numbers must agree.
func (r *rule) parseArchs(text string) (all []string) {
	for spec := range strings.SplitSeq(text, ";") {
		names := strings.FieldsFunc(spec, func(c rune) bool { return c == ':' || c == ',' || c == ' ' })
		for i, name := range names {
			_, first, _ := strings.Cut(names[0], "_")
			if kind, number, _ := strings.Cut(name, "_"); number != first || kind == "lto" {
				r.unsupportedf("archs", "not supported: the architectures %q; give each its own part, as in sm_80;sm_86", spec)
			} else if i > 0 || !strings.Contains(spec, ":") {
				all = append(all, name)
			}
		}
	}
	return all
}

// deviceLink joins the device code of all the libraries of one link. It is done
// there, and not for each library, since two results that shared an object would
// both define its symbols.
func (r *rule) deviceLink(libraries []*library) []file {
	req := driver.SpellRequest{Kind: driver.DeviceLink, Language: driver.CUDA, Mode: r.Mode, PIC: true}
	for _, l := range libraries {
		if len(l.deviceObjects) == 0 {
			continue
		}
		architectures := slices.Sorted(slices.Values(l.architectures))
		if len(req.Inputs) > 0 && !slices.Equal(req.Architectures, architectures) {
			r.failf("deps", "libraries with rdc must have the same architectures, but %s has %q and %s has %q",
				req.Inputs[0], req.Architectures, l.deviceObjects[0].path, architectures)
		}
		req.Inputs, req.Architectures = append(req.Inputs, paths(l.deviceObjects)...), architectures
	}
	if len(req.Inputs) == 0 {
		return nil
	}
	out := r.intermediate("device_link" + r.platform().objectSuffix())
	req.Output, req.HostCompiler = out.path, r.hostCompiler()
	r.spell(driver.CUDACompiler, func() driver.SpellRequest { return req }, step{name: "device-link", inputs: req.Inputs, outputs: []string{out.path}})
	return []file{out}
}

func (r *rule) hostCompiler() string {
	host := r.tool(driver.CXXCompiler)
	r.fail("", host.err)
	return host.Path
}
