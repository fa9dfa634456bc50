package gcc

import (
	"os"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// apply notes what an option does. words is the command line from the option
// on. The result may be longer than opt, or have another purpose.
func (inv *invocation) apply(opt option, words []string) option {
	switch opt.name {
	case "-c", "-S", "-E":
		// The earliest stage wins, whatever the order.
		if inv.stage != "-E" && (inv.stage != "-S" || opt.name == "-E") {
			inv.stage = opt.name
		}
	case "-o":
		inv.output = opt.value
	case "-MD", "-MMD":
		if inv.headerList != "" && inv.headerList != opt.name {
			inv.setOpaque("it has both -MD and -MMD")
		}
		inv.headerList = opt.name
	case "-MF":
		inv.depfile = opt.value
	case "-MJ", "--serialize-diagnostics", "-aux-info":
		inv.addSideOutput(opt.value)
	case "-D":
		inv.defines = append(inv.defines, opt.value)
	case "-include", "-imacros":
		inv.forced = append(inv.forced, opt.value)
	case "-include-pch":
		inv.precompiled = append(inv.precompiled, opt.value)
	case "-I", "-isystem", "-iquote", "-idirafter", "-cxx-isystem", "-stdlib++-isystem", "-isysroot", "--sysroot",
		"--gcc-toolchain", "--gcc-install-dir", "-resource-dir":
		inv.searchDirs = append(inv.searchDirs, opt.value)
		if opt.value == "-" {
			inv.setUnnamedFiles("-I-")
		}
	case "-B":
		inv.prefixes = append(inv.prefixes, opt.value)
	case "--embed-dir":
		inv.embedDirs = append(inv.embedDirs, opt.value)
	case "-F", "-iframework":
		inv.searchDirs = append(inv.searchDirs, opt.value)
		inv.setUnnamedFiles(opt.name)
	case "-specs", "--specs", "--config":
		inv.inputs = append(inv.inputs, opt.value)
		inv.setUnnamedFiles(opt.name)
		inv.setUnknownCode("what is in", opt.value)
	case "-wrapper":
		inv.setUnknownCode("the wrapper", opt.value)
	case "-Wp,", "-Xpreprocessor":
		return inv.applyPreprocessorWords(opt)
	case "-Xclang", "-Xclang=":
		return inv.applyFrontEndWord(opt, words)
	case "-Wa,", "-Xassembler":
		inv.applyAssemblerWords(opt.forwarded())
	case "-Wl,", "-Xlinker":
		inv.linker.words = append(inv.linker.words, opt.forwarded()...)
	case "-L":
		inv.linker.firstDirs = append(inv.linker.firstDirs, opt.value)
	case "-l", "-T", "-rpath", "-force_load", "-bundle_loader", "-exported_symbols_list":
		if opt.name != "-T" || !hasAnyPrefix(opt.value, "text", "data", "bss") {
			inv.linker.words = append(inv.linker.words, opt.name, opt.value)
		}
	case "-filelist":
		inv.setUnnamedFiles(opt.name)
	case "-mllvm":
		inv.checkLoad(opt.value)
		inv.checkUnknownValue(opt.value)
	case "-f", "-m", "-g", "-fdeps-file=", "-fdeps-target=", "-fdeps-format=":
		inv.applyFeature(opt.words[0])
	}
	return opt
}

// forwarded returns the words that an option hands to a sub-program.
func (opt option) forwarded() []string {
	if strings.HasSuffix(opt.name, ",") {
		return strings.Split(opt.value, ",")
	}
	return []string{opt.value}
}

// applyFeature notes the few -f, -m and -g options that touch files.
func (inv *invocation) applyFeature(flag string) {
	name, value, _ := strings.Cut(flag, "=")
	switch {
	case name == "-fplugin", name == "-fpass-plugin":
		inv.setUnknownCode("the plugin", value)
	case hasAnyPrefix(name, "-foffload", "-fopenmp-targets", "-fsycl", "-fthinlto-distributor") && value != "disable":
		inv.setUnknownCode("the programs of", name)
	}
	switch {
	case name == "-fmodule-mapper" && fileState(inv.abs(value)) != "":
		// A mapper may also be a program or a server.
		inv.inputs, inv.mapsModules = append(inv.inputs, value), true
		if !namesNoModule(inv.abs(value)) {
			inv.setUnnamedFiles(name)
		}
	case name == "-fdeps-file":
		inv.sideOutputs = append(inv.sideOutputs, driver.Output{Path: value})
		// It reads the compiled header units that the source imports.
		inv.setUnnamedFiles(name)
	case name == "-fmodules-ts", name == "-fdeps-format", name == "-fdeps-target":
		inv.needsMapper = true
	case hasAnyPrefix(name, "-fmodule", "-fcxx-modules", "-fprebuilt-module", "-fimplicit-module", "-fdeps-", "-gmodules"):
		inv.setOpaque("%s uses C++ modules", name)
	case name == "-fsyntax-only":
		inv.setOpaque("%s writes no output", name)
	case hasAnyPrefix(name, "-ftime-report", "-ftime-trace", "-fmem-report", "-fproc-stat-report"):
		inv.volatile = name + " measures the compiler"
	case name == "-fplugin", name == "-fpass-plugin", hasAnyPrefix(name, "-fprofile-use", "-fprofile-instr-use",
		"-fprofile-sample-use", "-fauto-profile", "-fbranch-probabilities", "-fmemory-profile-use"):
		inv.pluginOrProfileFlags = append(inv.pluginOrProfileFlags, flag)
		inv.setUnnamedFiles(name)
	case hasAnyPrefix(name, "-fplugin", "-fdump-", "-fcallgraph-info",
		"-fsave-optimization-record", "-foptimization-record", "-fcompare-debug", "-fthinlto-index", "-fthin-link-bitcode",
		"-flto-incremental", "-foffload", "-fopenmp-targets", "-fsycl", "-fdiagnostics-add-output", "-fdiagnostics-set-output",
		"-fprofile-note", "-gen-"),
		strings.HasPrefix(name, "-fopt-info") && value != "" && value != "stderr",
		name == "-fdiagnostics-format" && strings.HasSuffix(value, "-file"):
		inv.setUnnamedFiles(name)
	case strings.HasSuffix(name, "ignorelist"), strings.HasSuffix(name, "allowlist"), strings.HasSuffix(name, "blacklist"),
		name == "-fprofile-list", name == "-fprofile-remapping-file", name == "-frandomize-layout-seed-file":
		if value != "" {
			inv.inputs = append(inv.inputs, value)
		}
	case strings.HasSuffix(name, "-prefix-map"), strings.HasSuffix(name, "-compilation-dir"),
		hasAnyPrefix(name, "-fprofile-", "-fcs-profile-generate", "-frandom-seed", "-finstrument-functions-exclude", "-fcrash-diagnostics"):
		// These hold paths as text, and open none.
	default:
		inv.checkUnknownValue(flag)
	}
}

// checkLoad finds the words by which LLVM's programs and the linkers load a plugin
// or run another program, however they are passed on.
func (inv *invocation) checkLoad(word string) {
	parts := strings.Split(word, "=")
	for i, part := range parts {
		if (i == 0 || strings.HasPrefix(parts[i-1], "-")) && strings.HasPrefix(part, "-") && slices.Contains([]string{
			"load", "plugin", "add-plugin", "load-pass-plugin", "error-handling-script", "thinlto-distributor", "lto_library",
		}, strings.TrimLeft(part, "-")) {
			inv.setUnknownCode("what is loaded by", word)
		}
	}
}

// namesNoModule knows the mapper file that CMake gives to each C++20 source that
// neither imports nor exports a module.
func namesNoModule(mapper string) bool {
	text, err := os.ReadFile(mapper)
	line := strings.TrimSpace(string(text))
	return err == nil && strings.HasPrefix(line, "$root ") && !strings.Contains(line, "\n")
}

// checkUnknownValue gives up on an unfamiliar NAME=value that may name a file.
func (inv *invocation) checkUnknownValue(flag string) {
	name, value, _ := strings.Cut(flag, "=")
	if strings.Contains(value, "/") || strings.HasSuffix(name, "-file") && value != "" {
		inv.setUnnamedFiles(name)
	} else if strings.Contains(value, ".") {
		if _, err := os.Stat(inv.abs(value)); err == nil {
			inv.setUnnamedFiles(name)
		}
	}
}

func (inv *invocation) applyPreprocessorWords(opt option) option {
	words := opt.forwarded()
	if len(words) == 2 && (words[0] == "-MD" || words[0] == "-MMD") {
		inv.apply(option{syntax: syntax{name: words[0]}}, nil)
		inv.depfile = words[1]
		opt.purpose = writes
		return opt
	}
	for len(words) > 0 {
		inner, ok := readOption(words)
		if !ok || inner.purpose != translates && inner.purpose != searches || hasAnyPrefix(inner.name, "-X", "-Wp,") {
			inv.setOpaque("%s %s is not understood", opt.name, words[0])
			break
		}
		opt.purpose = max(opt.purpose, inv.apply(inner, words).purpose)
		words = words[len(inner.words):]
	}
	return opt
}

// applyFrontEndWord reads an -Xclang option, whose value may come in a second.
func (inv *invocation) applyFrontEndWord(opt option, words []string) option {
	inner := []string{opt.value}
	if rest := words[len(opt.words):]; len(rest) >= 2 && rest[0] == "-Xclang" {
		inner = append(inner, rest[1])
	}
	inv.checkLoad(opt.value)
	known, ok := readOption(inner)
	switch {
	case opt.value == "-emit-pch":
		opt.purpose = writes
	case !ok || known.purpose != translates && known.purpose != searches || strings.HasPrefix(known.name, "-X"):
		inv.setUnnamedFiles("-Xclang " + opt.value)
	default:
		opt.purpose = inv.apply(known, inner).purpose
		if len(known.words) == 2 {
			opt.words = words[:len(opt.words)+2]
		}
	}
	return opt
}

func (inv *invocation) applyAssemblerWords(words []string) {
	for i := 0; i < len(words); i++ {
		inv.checkLoad(words[i])
		switch word := words[i]; {
		case word == "-I" && i+1 < len(words):
			i++
			inv.embedDirs = append(inv.embedDirs, words[i])
		case strings.HasPrefix(word, "-I") && word != "-I":
			inv.embedDirs = append(inv.embedDirs, word[2:])
		case word == "--defsym" || word == "-defsym" || word == "--debug-prefix-map":
			i++
		case strings.HasPrefix(word, "-a") && !strings.HasPrefix(word, "-arch"):
			if _, listing, ok := strings.Cut(word, "="); ok {
				inv.addSideOutput(listing)
			}
		case word == "-o":
			inv.setOpaque("it names the assembler's output")
		case !strings.HasPrefix(word, "-") || hasAnyPrefix(word, "--MD", "-MD") || word == "-I":
			inv.setUnnamedFiles("-Wa," + word)
		case !strings.HasPrefix(word, "--debug-prefix-map"):
			inv.checkUnknownValue(word)
		}
	}
}

func (inv *invocation) addSideOutput(path string) {
	inv.sideOutputs = append(inv.sideOutputs, driver.Output{Path: path, Optional: true})
}
