package nvcc

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// Spell implements driver.Driver. On Windows, the host compiler is cl.
func (*Driver) Spell(_ context.Context, req driver.SpellRequest) (driver.Spelling, error) {
	return spell(req, nativeDialect())
}

// speller writes one command, and keeps the first error.
type speller struct {
	dialect
	req  driver.SpellRequest
	args []string
	err  error
}

func spell(req driver.SpellRequest, d dialect) (driver.Spelling, error) {
	s := &speller{dialect: d, req: req, args: []string{req.Tool.Path}}
	if req.HostCompiler != "" {
		s.add("-ccbin", req.HostCompiler)
	}
	s.architectures()
	s.codeGeneration()
	var spelling driver.Spelling
	switch req.Kind {
	case driver.Compile:
		spelling.Depfile = req.Output + ".d"
		s.compile(spelling.Depfile)
	case driver.DeviceLink:
		s.add("-dlink")
		s.linkInputs()
	case driver.Link:
		s.link()
	default:
		s.unsupported("do this " + string(req.Kind))
	}
	s.add(req.Flags...)
	s.add("-o", req.Output)
	if s.err != nil {
		return driver.Spelling{}, s.err
	}
	spelling.Commands = [][]string{s.args}
	return spelling, nil
}

func (s *speller) add(args ...string) { s.args = append(s.args, args...) }

func (s *speller) unsupported(what string) {
	s.err = cmp.Or(s.err, fmt.Errorf("nvcc cannot %s: %w", what, driver.ErrUnsupported))
}

// passWords gives words to a sub-program, or paths to an option that takes a list.
func (s *speller) passWords(option string, words ...string) {
	if len(words) > 0 {
		args, err := s.pass(option, words...)
		s.add(args...)
		s.err = cmp.Or(s.err, err)
	}
}

// folders gives each its own option. nvcc quotes them itself, but for a comma.
func (s *speller) folders(option string, folders []string) {
	for _, folder := range folders {
		if strings.Contains(folder, ",") {
			s.passWords(option, folder)
		} else {
			s.add(option, folder)
		}
	}
}

// file keeps a path from being taken for an option.
func (s *speller) file(path string) {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	s.add(path)
}

func (s *speller) architectures() {
	for _, arch := range s.req.Architectures {
		kind, number, _ := strings.Cut(arch, "_")
		if kind != "sm" && kind != "compute" || len(numbers(number)) != 1 {
			s.err = cmp.Or(s.err, fmt.Errorf("the GPU architecture %q is not like sm_80 or compute_80", arch))
		}
		s.add("-gencode=arch=compute_" + number + ",code=" + arch)
	}
}

func (s *speller) codeGeneration() {
	switch {
	case s.windows:
		// Objects that go into one module must share the C runtime.
		s.passWords("-Xcompiler", "/MD")
	case s.req.PIC || s.req.Shared:
		s.passWords("-Xcompiler", "-fPIC")
	}
}

func (s *speller) compile(depfile string) {
	req := s.req
	if len(req.Inputs) != 1 {
		s.err = cmp.Or(s.err, fmt.Errorf("a compile takes one source, not %d", len(req.Inputs)))
		return
	}
	switch req.Mode {
	case driver.Optimized:
		s.add("-O2", "-DNDEBUG")
	case driver.Debug:
		s.add("-g", "-G")
	}
	if req.Standard != "" {
		s.add("-std=" + req.Standard)
	}
	s.passWords("-Xcompiler", req.HostFlags...)
	for _, definition := range req.Defines {
		s.add(s.define(definition))
	}
	if s.windows {
		s.folders("-I", req.QuoteDirs)
	} else {
		s.passWords("-Xcompiler", toolchain.PrecedeEach("-iquote", req.QuoteDirs)...)
	}
	s.folders("-I", req.IncludeDirs)
	s.folders("-isystem", req.SystemDirs)

	switch req.Language {
	case driver.Assembly:
		s.unsupported("assemble")
	case driver.C, driver.CXX:
		s.add("-x", string(req.Language))
	default:
		s.add("-x", "cu")
	}
	if req.SeparateDeviceCode {
		s.add("-rdc=true")
	}
	s.add("-MD", "-MF", depfile, "-c")
	s.file(req.Inputs[0])
}

func (s *speller) link() {
	req := s.req
	if !req.SeparateDeviceCode {
		s.add("-nodlink")
	}
	if req.Shared {
		s.add("-shared")
	}
	s.linkInputs()
	if s.windows {
		return
	}
	if req.Shared {
		s.passWords("-Xlinker", "-soname", filepath.Base(req.Output))
	}
	for _, folder := range req.RunPaths {
		if !path.IsAbs(folder) {
			folder = strings.TrimSuffix("$"+originVariable+"/"+path.Clean(folder), "/.")
		}
		s.passWords("-Xlinker", "-rpath", folder)
	}
}

func (s *speller) linkInputs() {
	for _, object := range s.req.Inputs {
		s.file(object)
	}
	s.folders("-L", s.req.LibraryDirs)
	for _, library := range s.req.Libraries {
		s.library(library)
	}
}

func (s *speller) library(library driver.Library) {
	linking := s.req.Kind == driver.Link
	word := cmp.Or(library.Path, "-l"+library.Name)
	switch {
	case s.windows && (library.Name == "pthread" || library.Name == "dl" || library.Name == "m"):
		// Windows has these in its C runtime.
	case linking && library.WholeArchive && (s.windows || s.req.SeparateDeviceCode):
		// nvlink would have to be given the archive too, and then the host's
		// linker gets it twice. On Windows it may be an import library.
		s.unsupported("link all of " + word + "; the host's linker can, after a device link")
	case linking && library.WholeArchive:
		s.passWords("-Xlinker", "--whole-archive", word, "--no-whole-archive")
	case library.Path == "":
		s.add(word)
	case typeOf(word, "") == linkerInput:
		s.file(word)
	case linking:
		// nvcc refuses a name such as libz.so.1.
		s.passWords("-Xlinker", word)
	}
}
