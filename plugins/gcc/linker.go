package gcc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

// linkerOptions is what a command tells the linker.
type linkerOptions struct {
	// words are the files and the options that the linker gets, in order.
	words []string
	// firstDirs come before the compiler's own library folders, and laterDirs
	// after them.
	firstDirs []string
	laterDirs []string
	// runtimeDirs are searched for the libraries that shared libraries need.
	runtimeDirs []string
	libraries   []string
	// inputList is the user's own --dependency-file.
	inputList string
}

// linkerValue is what the value of a linker option is.
type linkerValue uint8

const (
	noValue linkerValue = iota
	textValue
	fileRead
	fileWritten
	inputList
	libraryName
	libraryDir
	runtimeDir
	unknownFiles
	mainOutput
)

// linkerValueOf classifies an option of GNU ld, gold, lld, mold or Apple's ld
// by its name without dashes.
func linkerValueOf(name string) linkerValue {
	switch name {
	case "soname", "h", "z", "e", "entry", "u", "undefined", "m", "y", "trace-symbol", "defsym", "wrap", "init", "fini",
		"dynamic-linker", "exclude-libs", "f", "auxiliary", "F", "filter", "audit", "depaudit", "version-node",
		"install_name", "framework", "export-dynamic-symbol", "require-defined", "package-metadata", "sysroot":
		return textValue
	case "T", "script", "dT", "default-script", "version-script", "dynamic-list", "retain-symbols-file", "just-symbols",
		"export-dynamic-symbol-list", "symbol-ordering-file", "section-ordering-file", "call-graph-ordering-file",
		"lto-sample-profile", "exported_symbols_list", "unexported_symbols_list", "order_file", "force_load", "bundle_loader":
		return fileRead
	case "Map", "map", "out-implib", "why-extract", "print-archive-stats", "print-symbol-order", "print-symbol-counts":
		return fileWritten
	case "dependency-file":
		return inputList
	case "l", "library":
		return libraryName
	case "L", "library-path":
		return libraryDir
	case "rpath", "R", "rpath-link":
		return runtimeDir
	case "plugin", "load-pass-plugin", "reproduce", "thinlto-cache-dir", "cache_path_lto", "object_path_lto", "lto-obj-path",
		"opt-remarks-filename", "error-handling-script", "remap-inputs-file", "c", "mri-script", "filelist":
		return unknownFiles
	case "o", "output":
		return mainOutput
	}
	return noValue
}

func (inv *invocation) readLinkerWords() {
	words, err := inv.responses.expand(inv.linker.words, 0)
	if err != nil {
		inv.setOpaque("%v", err)
	}
	for i := 0; i < len(words); i++ {
		word := words[i]
		if !strings.HasPrefix(word, "-") {
			if word != "" {
				inv.inputs = append(inv.inputs, word)
			}
			continue
		}
		name, value, attached := strings.Cut(strings.TrimLeft(word, "-"), "=")
		kind := linkerValueOf(name)
		if kind == noValue && len(word) > 2 && strings.Contains("lLRT", word[1:2]) &&
			!hasAnyPrefix(word, "-Ttext", "-Tdata", "-Tbss", "-Trodata", "-Tldata", "-lto_", "-ld_") {
			kind, value, attached = linkerValueOf(word[1:2]), word[2:], true
		}
		if kind != noValue && !attached {
			if i++; i == len(words) {
				inv.setOpaque("the linker option %s has no value", word)
				return
			}
			value = words[i]
		}
		// gcc's own plugin, for LTO, is part of the tool.
		if name != "plugin" || !slices.ContainsFunc(inv.tool.Files, func(file string) bool { return toolchain.SameFile(file, inv.abs(value)) }) {
			inv.checkLoad(word)
		}
		inv.applyLinkerOption(kind, word, value)
	}
}

func (inv *invocation) applyLinkerOption(kind linkerValue, word, value string) {
	linker := &inv.linker
	switch kind {
	case fileRead:
		inv.inputs = append(inv.inputs, value)
	case fileWritten:
		if info, err := os.Stat(inv.abs(value)); err == nil && info.IsDir() || strings.Contains(value, "%") {
			inv.setUnnamedFiles(word)
		} else if value != "-" {
			inv.addSideOutput(value)
		}
	case inputList:
		linker.inputList = value
	case libraryName:
		linker.libraries = append(linker.libraries, value)
	case libraryDir:
		linker.laterDirs = append(linker.laterDirs, value)
	case runtimeDir:
		linker.runtimeDirs = append(linker.runtimeDirs, filepath.SplitList(value)...)
	case unknownFiles:
		inv.setUnnamedFiles(word)
	case mainOutput:
		inv.setOpaque("it names the linker's output with %s", word)
	case noValue:
		switch {
		case strings.HasSuffix(word, "-build-id=uuid"):
			inv.volatile = word + " is random"
		case containsAny(word, "-time-trace", "-stats"):
			inv.volatile = word + " measures the linker"
		case containsAny(word, "save-temps", "thinlto-index", "thinlto-emit", "lto-emit", "-incremental", "separate-debug-file"):
			inv.setUnnamedFiles(word)
		default:
			inv.checkUnknownValue(word)
		}
	}
}
