package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/build/graph"
)

// protoLibrary is a set of .proto files.
type protoLibrary struct {
	// owner makes the C++ code, once, however many cc_proto_library rules ask.
	owner   *rule
	sources []protoSource
	deps    []*protoLibrary
	// all stands for its sources, and those of all the libraries below it.
	all []string
	// dir is the folder of the generated files, if they are not beside the sources.
	dir string
	// code is a source and a header for each of sources.
	code []file

	cc *library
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
	for _, source := range p.sources {
		p.all = append(p.all, source.path)
	}
	for _, dep := range p.deps {
		p.all = append(p.all, dep.all...)
	}
	p.all = r.group("protos", p.all)
	p.nameCode()
	r.proto = p
}

// nameCode keeps the names that files are imported by. Where those are not their
// paths, the code goes in a folder of its own.
func (p *protoLibrary) nameCode() {
	r := p.owner
	if slices.ContainsFunc(p.sources, func(s protoSource) bool { return s.name != s.label.Path() }) {
		p.dir = path.Join(r.label.Package, "_virtual_imports", r.label.Name)
	}
	for _, source := range p.sources {
		stem := r.label
		stem.Package, stem.Name = p.dir, strings.TrimSuffix(source.name, ".proto")
		if p.dir == "" {
			stem.Package, stem.Name = source.label.Package, strings.TrimSuffix(source.label.Name, ".proto")
		}
		p.code = append(p.code, r.outputOf(stem.Sibling(stem.Name+".pb.cc")), r.outputOf(stem.Sibling(stem.Name+".pb.h")))
	}
	if len(p.code) > 0 {
		r.own(append(paths(p.code), r.decorated(r.platform().archive()).path)...)
	}
}

func ccProtoLibrary(r *rule) {
	var deps []*library
	for _, p := range r.protoLibraries("deps") {
		cc := r.protoCode(p)
		deps, r.files = append(deps, cc), slices.Concat(r.files, p.code)
		for _, f := range cc.files {
			r.files = append(r.files, f.static.file)
		}
	}
	r.library = r.newLibrary(usage{}, nil, deps)
	r.archive(r.library, nil)
}

// protoCode is a proto library's C++ form, for a rule that needs it.
func (r *rule) protoCode(p *protoLibrary) *library {
	if p.cc == nil {
		p.generate()
	}
	r.fail("deps", p.owner.failure)
	return p.cc
}

func (p *protoLibrary) generate() {
	r := p.owner
	var deps []*library
	for _, dep := range p.deps {
		deps = append(deps, r.protoCode(dep))
	}
	deps = append(deps, r.builtin("@com_google_protobuf//:protobuf")...)
	own, dir := usage{quoteDirs: r.roots()}, path.Join(r.outputRoot(r.label.Repo), p.dir)
	if p.dir != "" {
		own.includeDirs = []string{dir}
	}
	var compiled []file
	for pair := range slices.Chunk(p.code, 2) {
		compiled, own.generated = append(compiled, pair[0]), append(own.generated, pair[1])
	}
	own.declared = own.generated
	own.names = includeNames(own, nil)
	p.runProtoc(dir)
	p.cc = r.newLibrary(own, paths(own.generated), deps)
	r.archive(p.cc, r.compile(compiled, p.cc, nil, driver.SpellRequest{}))
}

func (p *protoLibrary) runProtoc(outputDir string) {
	r := p.owner
	protoc := r.lookup("tools", "@com_google_protobuf//:protoc")
	if protoc == nil || len(p.sources) == 0 {
		return
	}
	program := paths(r.filesIn("", protoc))
	if len(program) != 1 {
		r.failf("", "%s is not one program", protoc.label)
		return
	}
	s := step{name: "protoc", subject: r.label.String(), outputs: paths(p.code), implicit: slices.Concat(program, p.all), hermetic: true}
	for _, source := range p.sources {
		s.inputs = append(s.inputs, source.path)
	}
	r.run(s, func() graph.Recipe {
		args := append([]string{"--cpp_out=" + outputDir}, r.RC.Values("protocopt")...)
		// Each file is mapped by itself, so that only those of deps can be imported.
		for p := range preorder(p, func(p *protoLibrary) []*protoLibrary { return p.deps }) {
			for _, source := range p.sources {
				args = append(args, "--proto_path="+source.name+"="+source.path)
			}
		}
		args = append(args, s.inputs...)
		recipe := graph.Recipe{Command: shell.Join(slices.Concat(program, args))}
		if r.tooLong(recipe.Command) {
			recipe.ResponseFile, recipe.ResponseContent = r.intermediate("protoc.rsp").path, strings.Join(args, "\n")
			recipe.Command = shell.Join([]string{program[0], "@" + recipe.ResponseFile})
		}
		return recipe
	})
}
