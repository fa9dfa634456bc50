package msvc

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/winargs"
)

func (d *msvc) Spell(ctx context.Context, req driver.SpellRequest) (driver.Spelling, error) {
	spelling, err := d.spell(ctx, req)
	if err == nil && req.ResponseFile != "" {
		args := spelling.Commands[0]
		var text strings.Builder
		for _, arg := range args[1:] {
			text.WriteString(winargs.Quote(arg) + "\n")
		}
		spelling.Commands[0], spelling.ResponseContent = []string{args[0], "@" + req.ResponseFile}, text.String()
	}
	return spelling, err
}

func (d *msvc) spell(ctx context.Context, req driver.SpellRequest) (driver.Spelling, error) {
	if req.Kind != kindOf(req.Tool.Family, nil) {
		return driver.Spelling{}, fmt.Errorf("%s cannot %s: %w", req.Tool.Family, req.Kind, driver.ErrUnsupported)
	}
	switch req.Kind {
	case driver.Compile:
		spelling, err := spellCompile(req)
		if err == nil && req.Tool.Family == cl {
			// A cl that does not run has no language, and its steps will say why.
			spelling.IncludePrefix, _ = d.includePrefix(ctx, req.Tool, toolchain.Setenv(os.Environ(), req.Tool.Env...))
		}
		return spelling, err
	case driver.Link:
		return spellLink(req), nil
	}
	args := []string{req.Tool.Path, "/nologo", "/OUT:" + req.Output}
	if len(req.Inputs) == 0 && req.Tool.Family == llvmLib {
		args = append(args, "/llvmlibempty")
	}
	return driver.Spelling{Commands: [][]string{slices.Concat(args, req.Flags, toolchain.Operands(req.Inputs...))}}, nil
}

func spellCompile(req driver.SpellRequest) (driver.Spelling, error) {
	if len(req.Inputs) != 1 {
		return driver.Spelling{}, fmt.Errorf("a compile takes one source, not %d", len(req.Inputs))
	}
	args := []string{req.Tool.Path, "/nologo", "/c", showIncludes}
	// Joined to its option, no path can be mistaken for another.
	source := "/Tc" + toolchain.Operands(req.Inputs...)[0]
	switch {
	case req.Language == driver.CXX || req.Language == "" && !hasExtension(req.Inputs[0], ".c"):
		source = "/Tp" + toolchain.Operands(req.Inputs...)[0]
		args = append(args, "/EHsc", "/bigobj")
		if req.Standard != "" {
			args = append(args, "/std:"+req.Standard)
		}
	case req.Language != driver.C && req.Language != "":
		return driver.Spelling{}, fmt.Errorf("%s cannot compile %s: %w", req.Tool.Family, req.Language, driver.ErrUnsupported)
	}
	// Python and its extensions must share the C runtime's DLL.
	if !slices.ContainsFunc(req.Flags, func(flag string) bool {
		return slices.Contains([]string{"MD", "MDd", "MT", "MTd"}, strings.TrimLeft(flag, "/-"))
	}) {
		args = append(args, "/MD")
	}
	switch req.Mode {
	case driver.Optimized:
		args = append(args, "/O2", "/DNDEBUG", "/Gy")
	case driver.Debug:
		args = append(args, "/Od", "/Z7")
	}
	if req.WarningsAreErrors {
		args = append(args, "/WX")
	}
	args = append(args, prefixed("/D", req.Defines)...)
	args = append(args, prefixed("/I", slices.Concat(req.QuoteDirs, req.IncludeDirs))...)
	switch {
	case len(req.SystemDirs) == 0:
	case req.Tool.Family == clangCL:
		args = append(args, prefixed("/imsvc", req.SystemDirs)...)
	case req.Tool.AtLeast(19, 29):
		args = append(append(args, "/external:W0"), prefixed("/external:I", req.SystemDirs)...)
	default:
		args = append(args, prefixed("/I", req.SystemDirs)...)
	}
	args = slices.Concat(args, req.Flags, []string{"/Fo" + req.Output, source})
	return driver.Spelling{Commands: [][]string{args}, ShowsIncludes: true}, nil
}

// spellLink leaves out run paths, which Windows does not have.
func spellLink(req driver.SpellRequest) driver.Spelling {
	var spelling driver.Spelling
	args := []string{req.Tool.Path, "/nologo", "/INCREMENTAL:NO", "/OUT:" + req.Output}
	if req.Shared {
		spelling.SideOutputs = []string{withExtension(req.Output, ".lib")}
		args = append(args, "/DLL", "/IMPLIB:"+spelling.SideOutputs[0])
	}
	switch req.Mode {
	case driver.Optimized:
		args = append(args, "/OPT:REF", "/OPT:ICF")
	case driver.Debug:
		spelling.SideOutputs = append(spelling.SideOutputs, withExtension(req.Output, ".pdb"))
		args = append(args, "/DEBUG")
	}
	args = slices.Concat(args, prefixed("/LIBPATH:", req.LibraryDirs), toolchain.Operands(req.Inputs...))
	for _, library := range req.Libraries {
		args = append(args, spellLibrary(req, library)...)
	}
	spelling.Commands = [][]string{append(args, translateLinkFlags(req.Flags)...)}
	return spelling
}

func spellLibrary(req driver.SpellRequest, library driver.Library) []string {
	path := library.Path
	switch {
	case path == "" && !library.WholeArchive:
		return namedLibrary(library.Name)
	case path == "":
		// One that is in none of the request's folders is the system's, and so
		// most likely an import library.
		names := namedLibrary(library.Name)
		search := librarySearch{dir: req.Dir, dirs: req.LibraryDirs}
		if len(names) == 0 || !search.find(names[0], "") {
			return names
		}
		path = search.reads.paths[0]
	case hasExtension(path, ".dll") || hasExtension(path, ".pyd"):
		return toolchain.Operands(withExtension(path, ".lib"))
	}
	// Forcing an import library's members in crashes older linkers with LNK1000.
	// Of a library that is not built yet, only the name can tell.
	stem := withExtension(path, "")
	imports := library.Shared || hasExtension(stem, ".if") || hasExtension(stem, ".dll") || isImportLibrary(toolchain.Abs(req.Dir, path))
	if library.WholeArchive && !imports {
		return []string{"/WHOLEARCHIVE:" + path}
	}
	return toolchain.Operands(path)
}

// namedLibrary is what -lNAME means here: nothing, for the parts of Unix's C
// library that the Windows runtime has built in.
func namedLibrary(name string) []string {
	switch {
	case name == "pthread" || name == "dl" || name == "m":
		return nil
	case hasExtension(name, ".lib"):
		return toolchain.Operands(name)
	}
	return toolchain.Operands(name + ".lib")
}

// translateLinkFlags rewrites the Unix flags that portable projects give every
// linker. link.exe would ignore them with LNK4044, and then miss the libraries.
func translateLinkFlags(flags []string) []string {
	var args []string
	for i := 0; i < len(flags); i++ {
		flag := flags[i]
		if (flag == "-l" || flag == "-L") && i+1 < len(flags) {
			i++
			flag += flags[i]
		}
		// -libpath: and -ltcg are the linker's own.
		_, err := parseLink([]string{flag}, linkSwitches)
		switch own := err == nil; {
		case flag == "-pthread":
		case !own && strings.HasPrefix(flag, "-l"):
			args = append(args, namedLibrary(strings.TrimPrefix(flag[2:], ":"))...)
		case !own && strings.HasPrefix(flag, "-L"):
			args = append(args, "/LIBPATH:"+flag[2:])
		default:
			args = append(args, flag)
		}
	}
	return args
}

func prefixed(prefix string, values []string) []string {
	args := make([]string, len(values))
	for i, value := range values {
		args[i] = prefix + value
	}
	return args
}
