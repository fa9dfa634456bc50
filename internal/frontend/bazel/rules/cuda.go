package rules

import (
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// architecturesDefine gives the architectures of libraries that name none.
const architecturesDefine = "cuda_architectures"

func cudaLibrary(r *rule) {
	base := driver.SpellRequest{Architectures: r.list("architectures"), SeparateDeviceCode: r.boolean("rdc", false)}
	if len(base.Architectures) == 0 {
		base.Architectures = strings.FieldsFunc(r.Defines[architecturesDefine], func(c rune) bool { return c == ',' || c == ' ' })
	}
	for _, architecture := range base.Architectures {
		if !strings.HasPrefix(architecture, "sm_") && !strings.HasPrefix(architecture, "compute_") {
			r.failf("architectures", "%q is not like sm_80 or compute_90", architecture)
		}
	}
	l, objects := r.compileLibrary(r.builtin("@cuda"), base)
	r.library = l
	r.archive(l, objects)
	if !base.SeparateDeviceCode {
		return
	}
	l.architectures = base.Architectures
	for _, source := range r.filesOf("srcs") {
		if lang, _ := language(source); lang == driver.CUDA {
			l.deviceObjects = append(l.deviceObjects, r.object(source))
		}
	}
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
