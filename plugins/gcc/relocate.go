package gcc

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

const prefixMap = "-ffile-prefix-map="

// relocation returns the flags that keep the roots out of a command's outputs,
// or false if no flags are known to.
func (inv *invocation) relocation(roots []driver.Root) ([]string, bool) {
	if len(roots) == 0 || inv.tool.Wrapper != "" || inv.blind != "" || len(inv.sideOutputs) > 0 || inv.usesLTO() {
		return nil, false
	}
	if inv.links() && !inv.linkRelocates(roots) {
		return nil, false
	}
	if len(inv.sources) == 0 {
		return nil, true
	}
	if !inv.compileRelocates(roots) {
		return nil, false
	}
	var maps []string
	for _, root := range roots {
		maps = append(maps, prefixMap+root.Path+"="+root.Name)
	}
	return maps, true
}

func (inv *invocation) compileRelocates(roots []driver.Root) bool {
	const gccWithMaps, clangWithMaps = 8, 10
	debugs := inv.has("-g")
	switch {
	case !atLeast(inv.tool, gccWithMaps, clangWithMaps), inv.stage == "-E", inv.stage == "-S":
		return false
	case inv.makesPrecompiledHeader(), inv.usesPrecompiledHeader(), inv.recordsFlags():
		return false
	case inv.has("--coverage", "-coverage", "-fprofile-", "-fcs-profile-", "-fcoverage-", "-ftest-coverage", "-fsanitize",
		"-emit-llvm", "-fembed-bitcode", "-funique-internal-linkage-names", "-gstabs", "-gcodeview",
		"-gembed-source", "-fxray-", "-Xclang", "-mllvm", "-Wa,-g", "-Wa,--g"):
		return false
	case debugs && (slices.ContainsFunc(inv.sources, source.isAssembly) || inv.has("-fno-integrated-as", "-no-integrated-as")):
		// The assembler's own debug information is not mapped.
		return false
	}
	for _, root := range roots {
		// Compilers resolve symlinks in some paths, and those miss the map.
		resolved, err := filepath.EvalSymlinks(root.Path)
		aliased := err == nil && !slices.ContainsFunc(roots, func(r driver.Root) bool { return r.Path == resolved })
		if aliased || strings.Contains(root.Path+root.Name, "=") {
			return false
		}
	}
	for _, file := range inv.sources {
		if splitsName(file.path, roots) {
			return false
		}
	}
	return !slices.ContainsFunc(inv.options, func(opt option) bool { return !opt.compileRelocates(roots) })
}

// compileRelocates reports whether any root in an option stays out of an object.
func (opt option) compileRelocates(roots []driver.Root) bool {
	text := strings.Join(opt.words, " ")
	name, value, _ := strings.Cut(text, "=")
	switch {
	case strings.HasSuffix(name, "-prefix-map"):
		// A map of a folder above a root would win, and keep the root's name.
		from, to, _ := strings.Cut(value, "=")
		above := slices.ContainsFunc(roots, func(r driver.Root) bool { return r.Path != from && strings.HasPrefix(r.Path, from) })
		return !above && !holdsRoot(to, roots)
	case opt.purpose == searches || opt.name == "-include" || opt.name == "-imacros":
		return !splitsName(text, roots)
	case opt.purpose == writes, opt.purpose == links && opt.name != "-Wa," && opt.name != "-Xassembler":
		return true
	}
	return !holdsRoot(text, roots)
}

// usesPrecompiledHeader looks for the signs of one in the command. The paths
// inside it are beyond the reach of maps.
func (inv *invocation) usesPrecompiledHeader() bool {
	// Meson gives every compile the warning flag.
	return len(inv.precompiled) > 0 || inv.has("-fpch-") || inv.has("-Winvalid-pch") && len(inv.forced) > 0
}

func (inv *invocation) linkRelocates(roots []driver.Root) bool {
	// Apple's linker records where objects are. A compiler inside a root, as
	// conda's are, adds a run path of its own.
	recorded := slices.Concat(inv.linker.recorded, []string{inv.tool.Path, toolchain.Getenv(inv.Env, "LD_RUN_PATH")})
	if targetsApple(inv.tool) || inv.has("-fsanitize", "-frtlib-add-rpath") || holdsRoot(strings.Join(recorded, " "), roots) ||
		slices.Contains(inv.linker.words, "binary") || slices.Contains(inv.linker.words, "--format=binary") {
		return false
	}
	return !slices.ContainsFunc(inv.inputs, func(input string) bool {
		return holdsRoot(input, roots) && !strings.HasSuffix(input, ".o") && isNamelessLibrary(inv.abs(input))
	})
}

// isNamelessLibrary finds a shared library that a link records by its path.
func isNamelessLibrary(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	names, _ := file.DynString(elf.DT_SONAME)
	return file.Type == elf.ET_DYN && len(names) == 0
}

func holdsRoot(text string, roots []driver.Root) bool {
	return slices.ContainsFunc(roots, func(root driver.Root) bool { return strings.Contains(text, root.Path) })
}

// splitsName reports whether a root ends in the middle of a name in the text.
// Maps match text, so /a/b would rewrite /a/bc.
func splitsName(text string, roots []driver.Root) bool {
	return slices.ContainsFunc(roots, func(root driver.Root) bool {
		before, after, found := strings.Cut(text, root.Path)
		if !found || after == "" || os.IsPathSeparator(after[0]) {
			return false
		}
		// A longer root may cover it, and is mapped in preference.
		rest := text[len(before):] + "/"
		return !slices.ContainsFunc(roots, func(r driver.Root) bool {
			return len(r.Path) > len(root.Path) && strings.HasPrefix(rest, r.Path+"/")
		})
	})
}

// leakedRoot says why a compile's result depends on a root after all, or "".
// Neither cause can be foreseen from the command.
func (inv *invocation) leakedRoot(precompiled []string) string {
	if len(precompiled) > 0 {
		return "the paths in " + precompiled[0] + " cannot be relocated"
	}
	if inv.tool.Family != familyClang {
		return ""
	}
	// clang spells the type of a lambda as "(lambda at /path:1:2)".
	object, _ := os.ReadFile(inv.abs(inv.output))
	text := string(object)
	for _, opt := range inv.options {
		if mapping, ok := strings.CutPrefix(opt.words[0], prefixMap); ok {
			if root, _, _ := strings.Cut(mapping, "="); strings.Contains(text, " at "+root+"/") {
				return "clang named an unnamed type after its path in " + root
			}
		}
	}
	return ""
}
