package gcc

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// Spell implements driver.Driver.
func (*gccDriver) Spell(_ context.Context, req driver.SpellRequest) (driver.Spelling, error) {
	spelling, err := spell(req)
	if err == nil && req.ResponseFile != "" {
		args := spelling.Commands[0]
		spelling.Commands[0], spelling.ResponseContent = []string{args[0], "@" + req.ResponseFile}, responseText(args[1:])
	}
	return spelling, err
}

// responseText is what splitWords reads back as words.
func responseText(words []string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	var text strings.Builder
	for _, word := range words {
		text.WriteString(`"` + escape.Replace(word) + "\"\n")
	}
	return text.String()
}

func spell(req driver.SpellRequest) (driver.Spelling, error) {
	compiler := !isArchiver(req.Tool)
	switch {
	case req.Kind == driver.Compile && compiler && req.Language != driver.CUDA:
		if len(req.Inputs) != 1 {
			return driver.Spelling{}, fmt.Errorf("a compile takes one source, not %d", len(req.Inputs))
		}
		return spellCompile(req), nil
	case req.Kind == driver.Link && compiler:
		return driver.Spelling{Commands: [][]string{spellLink(req)}}, nil
	case req.Kind == driver.Archive && req.Tool.Family == familyAr:
		// q keeps two members that have the same base name, where r would not.
		letters := "qcs"
		if req.Tool.Details[detailDeterministic] != "" {
			letters += "D"
		}
		args := slices.Concat([]string{req.Tool.Path, letters}, req.Flags, toolchain.Operands(req.Output), toolchain.Operands(req.Inputs...))
		return driver.Spelling{Commands: [][]string{args}}, nil
	}
	return driver.Spelling{}, fmt.Errorf("%s cannot do this %s: %w", req.Tool.Path, req.Kind, driver.ErrUnsupported)
}

func spellCompile(req driver.SpellRequest) driver.Spelling {
	args := []string{req.Tool.Path}
	switch req.Mode {
	case driver.Optimized:
		args = append(args, "-O2", "-DNDEBUG")
	case driver.Debug:
		args = append(args, "-g")
	}
	if req.BazelFlags && !targetsWindows(req.Tool) {
		args = append(args, bazelCompileFlags(req)...)
	}
	if req.WarningsAreErrors {
		args = append(args, "-Werror")
	}
	if req.Standard != "" {
		args = append(args, "-std="+req.Standard)
	}
	if req.PIC && !targetsWindows(req.Tool) {
		args = append(args, "-fPIC")
	}
	args = slices.Concat(args, joinEach("-D", req.Defines), toolchain.PrecedeEach("-iquote", req.QuoteDirs),
		joinEach("-I", req.IncludeDirs), toolchain.PrecedeEach("-isystem", req.SystemDirs), req.Flags)

	var spelling driver.Spelling
	implied := source{language: (&invocation{tool: req.Tool}).languageOf(req.Inputs[0])}
	if !implied.preprocessed() {
		spelling.Depfile = req.Output + ".d"
		args = append(args, "-MD", "-MF", spelling.Depfile)
	}
	if language := string(req.Language); req.Language == driver.Assembly && !implied.isAssembly() {
		args = append(args, "-x", "assembler-with-cpp")
	} else if (req.Language == driver.C || req.Language == driver.CXX) && !strings.HasPrefix(implied.language, "objective-") &&
		implied.language != language && !implied.preprocessed() {
		args = append(args, "-x", language)
	}
	spelling.Commands = [][]string{slices.Concat(args, []string{"-c"}, toolchain.Operands(req.Inputs...), []string{"-o"}, toolchain.Operands(req.Output))}
	return spelling
}

// bazelCompileFlags leaves out Bazel's warnings, and its C++ standard, which
// differs between its versions.
func bazelCompileFlags(req driver.SpellRequest) []string {
	flags := []string{"-U_FORTIFY_SOURCE", "-fstack-protector", "-fno-omit-frame-pointer"}
	if req.Mode == driver.Optimized {
		flags = append(flags, "-D_FORTIFY_SOURCE=1", "-ffunction-sections", "-fdata-sections")
	}
	if req.Tool.Family == familyGCC {
		// Otherwise gcc may follow a header's symlink, and look for its siblings there.
		flags = append(flags, "-fno-canonical-system-headers")
	}
	return append(flags, "-Wno-builtin-macro-redefined", `-D__DATE__="redacted"`, `-D__TIME__="redacted"`, `-D__TIMESTAMP__="redacted"`)
}

// linkMode spells what applies to the whole of a link.
func linkMode(req driver.SpellRequest) []string {
	var flags []string
	if req.BazelFlags && containsAny(req.Tool.Target, "linux", "bsd") {
		flags = forLinker("--no-as-needed", "-z", "relro", "-z", "now")
		if req.Mode == driver.Optimized {
			flags = append(flags, forLinker("--gc-sections")...)
		}
	}
	if req.WarningsAreErrors && !targetsApple(req.Tool) {
		flags = append(flags, forLinker("--fatal-warnings")...)
	}
	if req.Static {
		flags = append(flags, "-static")
	}
	return flags
}

func spellLink(req driver.SpellRequest) []string {
	apple := targetsApple(req.Tool)
	args := append([]string{req.Tool.Path}, linkMode(req)...)
	switch name := filepath.Base(req.Output); {
	case req.Shared && apple:
		// As elsewhere, a module may leave symbols to the program that loads it.
		args = slices.Concat(args, []string{"-dynamiclib", "-undefined", "dynamic_lookup"}, forLinker("-install_name", "@rpath/"+name))
	case req.Shared:
		args = slices.Concat(args, []string{"-shared"}, forLinker("-soname", name))
	}
	args = slices.Concat(args, []string{"-o"}, toolchain.Operands(req.Output), toolchain.Operands(req.Inputs...), joinEach("-L", req.LibraryDirs))

	for _, library := range req.Libraries {
		words := []string{"-l" + library.Name}
		if library.Path != "" {
			words = toolchain.Operands(library.Path)
		}
		switch {
		case library.Shared && !apple && !targetsWindows(req.Tool):
			// Given by its path, one without a soname would be sought at that path.
			words = slices.Concat([]string{"-L" + filepath.Dir(library.Path)}, forLinker("--push-state", "--no-as-needed"),
				[]string{"-l:" + filepath.Base(library.Path)}, forLinker("--pop-state"))
		case !library.WholeArchive:
		case !apple:
			words = slices.Concat(forLinker("--whole-archive"), words, forLinker("--no-whole-archive"))
		case library.Path != "":
			words = forLinker("-force_load", words[0])
		}
		args = append(args, words...)
	}
	origin := "$ORIGIN"
	if apple {
		origin = "@loader_path"
	}
	for _, folder := range req.RunPaths {
		if folder = path.Clean(filepath.ToSlash(folder)); !path.IsAbs(folder) && !filepath.IsAbs(folder) {
			folder = strings.TrimSuffix(origin+"/"+folder, "/.")
		}
		args = append(args, forLinker("-rpath", folder)...)
	}
	args = append(args, req.Flags...)
	if needsCXX := req.Language == driver.CXX || req.Language == driver.CUDA; needsCXX && !isCXXDriver(req.Tool) {
		if apple {
			return append(args, "-lc++")
		}
		return append(args, "-lstdc++", "-lm")
	}
	return args
}

func isCXXDriver(tool driver.Tool) bool {
	return containsAny(toolchain.ProgramName(tool.Path), "++", "cxx")
}

// forLinker passes words to the linker. -Wl would split one that has a comma.
func forLinker(words ...string) []string {
	if containsAny(strings.Join(words, ""), ",") {
		return toolchain.PrecedeEach("-Xlinker", words)
	}
	return []string{"-Wl," + strings.Join(words, ",")}
}

func joinEach(flag string, values []string) []string {
	var words []string
	for _, value := range values {
		// A flag without its value would take the next word.
		if value != "" {
			words = append(words, flag+value)
		}
	}
	return words
}
