package cython

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain/pytool"
)

// translation is a command of Cython's, understood.
type translation struct {
	// source is empty where it writes the shared utility module.
	source, output, module string
	includeDirs            []string
	cplus, depfile         bool
	// values are the words that may reach the output in any form, unlike a path.
	values []string
}

// switches take no value, and touch no file but the output and those named after it.
func switches() []string {
	return strings.Fields(`-2 -3 --3str -f --force -v --verbose -p --embed-positions -D --no-docstrings -a --annotate
		--annotate-fullc --line-directives --embed --lenient --capi-reexport-cincludes --fast-fail -Werror --warning-errors
		-Wextra --warning-extra --convert-range --no-c-in-traceback --cimport-from-pyx --old-style-globals`)
}

// parse returns why a command is opaque, or "".
func parse(args []string) (t translation, opaque string) {
	words := args[1:]
	switch {
	case !pytool.IsInterpreter(args[0]):
	case len(words) >= 4 && words[0] == "-c" && strings.HasPrefix(words[1], setupScriptMark):
		return parseSettings(words[2], words[3], words[4:]), ""
	case len(words) >= 2 && words[0] == "-m" && strings.EqualFold(words[1], name):
		words = words[2:]
	case len(words) >= 1 && strings.EqualFold(words[0], "-m"+name):
		words = words[1:]
	default:
		return t, "it runs a Python program other than Cython"
	}
	shared := len(words) > 0 && words[0] == "generate-shared"
	if shared {
		words = words[1:]
	}
	var files []string
	for ; len(words) > 0; words = words[1:] {
		word := words[0]
		switch {
		case !strings.HasPrefix(word, "-"):
			files = append(files, word)
		case word == "-+", word == "--cplus":
			t.cplus = true
		case word == "-M", word == "--depfile":
			t.depfile = true
		case slices.Contains(switches(), word):
		case strings.HasPrefix(word, "--embed="):
			t.values = append(t.values, word)
		default:
			option, value, joined := strings.Cut(word, "=")
			if !strings.HasPrefix(word, "--") && len(word) > 2 {
				option, value, joined = word[:2], strings.TrimPrefix(word[2:], "="), true
			}
			if !joined && len(words) > 1 {
				words, value = words[1:], words[1]
			}
			switch option {
			case "-o", "--output-file":
				t.output = value
			case "-I", "--include-dir":
				t.includeDirs = append(t.includeDirs, value)
			case "--generate-shared":
				shared, files = true, append(files, value)
			case "--module-name":
				t.module = value
			case "-X", "--directive", "-E", "--compile-time-env", "-z", "--pre-import", "--cleanup", "--shared", "--embed-modules", "--only", "--exclude":
				t.values = append(t.values, value)
			default:
				return t, fmt.Sprintf("%s is not understood", word)
			}
		}
	}
	switch {
	case len(files) != 1 || files[0] == "":
		return t, "it does not name exactly one source"
	case shared:
		t.output, t.depfile = files[0], false
	default:
		t.source = files[0]
		t.output = cmp.Or(t.output, t.defaultOutput())
	}
	return t, ""
}

func (t *translation) defaultOutput() string {
	if t.cplus {
		return stem(t.source) + ".cpp"
	}
	return stem(t.source) + ".c"
}

// parseSettings reads what the Python package passes on: NAME=LITERAL for each setting.
func parseSettings(source, output string, settings []string) translation {
	t := translation{source: source, output: output}
	for _, setting := range settings {
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "module":
			t.module = strings.Trim(value, "'")
		case "path", "options.include_path", "options.output_file", "options.output_dir", "options.build_dir", "options.embedded_metadata":
		default:
			t.values = append(t.values, value)
		}
	}
	return t
}

func stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }
