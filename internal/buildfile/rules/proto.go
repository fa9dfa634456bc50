package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// protoLibrary is a set of .proto files.
type protoLibrary struct {
	// owner makes the C++ code, once, however many cc_proto_library rules ask.
	owner   *rule
	sources []protoSource
	// imports are the sources of all the libraries below it.
	imports []protoSource
	deps    []*protoLibrary

	cc *library
	// code is the generated files.
	code []file
}

type protoSource struct {
	file
	// name is what other files import.
	name string
}

func (r *rule) protoLibraries(names ...string) []*protoLibrary {
	var libraries []*protoLibrary
	for _, name := range names {
		for _, t := range r.deps(name) {
			if t.resolved().proto == nil {
				r.failf(name, "%s is a %s, not a proto_library", t.label, t.resolved().kind)
				return nil
			}
			libraries = append(libraries, t.resolved().proto)
		}
	}
	return libraries
}

func protoRule(r *rule) {
	p := &protoLibrary{owner: r, deps: r.protoLibraries("deps", "exports")}
	n, _ := r.renamer("strip_import_prefix", "import_prefix")
	if r.text("strip_import_prefix") == "" {
		n.strip = ""
	}
	for _, f := range r.filesOf("srcs") {
		if path.Ext(f.path) != ".proto" {
			r.failf("srcs", "%s is not a .proto file", f.label)
		}
		p.sources = append(p.sources, protoSource{f, n.rename(f)})
	}
	for _, dep := range p.deps {
		p.imports = union(p.imports, dep.sources, dep.imports)
	}
	r.proto = p
}

func ccProtoLibrary(r *rule) {
	var deps []*library
	for _, p := range r.protoLibraries("deps") {
		deps = append(deps, r.protoCode(p))
		r.files = slices.Concat(r.files, p.code)
	}
	r.library = &library{usage: usage{}.with(deps), deps: deps}
}

// protoCode is a proto library's C++ form, for a rule that needs it.
func (r *rule) protoCode(p *protoLibrary) *library {
	if p.cc == nil {
		p.cc = &library{}
		p.generate()
	}
	r.fail("deps", p.owner.failure)
	return p.cc
}

func (p *protoLibrary) generate() {
	r := p.owner
	for _, dep := range p.deps {
		p.cc.deps = append(p.cc.deps, r.protoCode(dep))
	}
	p.cc.deps = append(p.cc.deps, r.builtin("@com_google_protobuf//:protobuf")...)
	own := usage{quoteDirs: r.roots()}
	// Files keep the names that they are imported by. Where those are not their
	// paths, they go in a folder of their own.
	var dir string
	if slices.ContainsFunc(p.sources, func(s protoSource) bool { return s.name != s.label.Path() }) {
		dir = path.Join(r.label.Package, "_virtual_imports", r.label.Name)
		own.includeDirs = []string{path.Join(outputRoot(r.label.Repo), dir)}
	}
	var compiled []file
	for _, source := range p.sources {
		stem := r.label
		stem.Package, stem.Name = dir, strings.TrimSuffix(source.name, ".proto")
		if dir == "" {
			stem.Package, stem.Name = source.label.Package, strings.TrimSuffix(source.label.Name, ".proto")
		}
		code, header := output(stem.Sibling(stem.Name+".pb.cc")), output(stem.Sibling(stem.Name+".pb.h"))
		compiled, own.generated, p.code = append(compiled, code), append(own.generated, header.path), append(p.code, code, header)
	}
	p.runProtoc(path.Join(outputRoot(r.label.Repo), dir))
	p.cc.usage = own.with(p.cc.deps)
	p.cc.usage.generated = r.group("headers", p.cc.usage.generated)
	if r.archive(p.cc, r.compile(compiled, p.cc.usage, driver.SpellRequest{})) {
		p.code = append(p.code, p.cc.archive.file)
	}
}

func (p *protoLibrary) runProtoc(outputDir string) {
	r := p.owner
	protoc := r.lookup("", "@com_google_protobuf//:protoc")
	if protoc == nil || len(p.sources) == 0 {
		return
	}
	program := paths(r.filesIn("", protoc))
	if len(program) != 1 {
		r.failf("", "%s is not one program", protoc.label)
		return
	}
	s := step{name: "protoc", subject: r.label.String(), outputs: paths(p.code), implicit: program, hermetic: true}
	args := []string{program[0], "--cpp_out=" + outputDir}
	// Each file is mapped by itself, so that only those of deps can be imported.
	for _, source := range slices.Concat(p.sources, p.imports) {
		args = append(args, "--proto_path="+source.name+"="+source.path)
		s.inputs = append(s.inputs, source.path)
	}
	r.run(s, append(args, s.inputs[:len(p.sources)]...))
}
