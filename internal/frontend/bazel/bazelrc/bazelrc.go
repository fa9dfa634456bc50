// Package bazelrc reads Bazel's rc files into the options of a build. Each option
// is one that the rules honour, or one that cannot change what is built. Any
// other is an error.
package bazelrc

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// commands are those whose options `bazel build` takes, in its order.
var commands = []string{"always", "common", "build"}

// Read returns the options that `bazel build --config=…` would take from files.
func Read(root string, files, configs []string) (Options, error) {
	r := &reader{root: root, sections: map[string][]line{}}
	for _, path := range files {
		text, err := r.load(path)
		if err == nil {
			err = r.parse(path, text)
		}
		if err != nil {
			return nil, err
		}
	}
	options, err := r.expand("", nil)
	for i := 0; err == nil && i < len(configs); i++ {
		var more Options
		more, err = r.config(Option{Value: configs[i], Place: "the command line"}, nil)
		options = append(options, more...)
	}
	if err == nil {
		options, err = r.addPlatformConfig(options)
	}
	if err != nil {
		return nil, err
	}
	options.applyAliases()
	return options, options.check()
}

// expand lists the options of the sections with a suffix. A --config is replaced
// where it stands. Within are the configs that led here.
func (r *reader) expand(suffix string, within []string) (Options, error) {
	var all Options
	for _, command := range commands {
		for _, l := range r.sections[command+suffix] {
			if err := r.count(l.place); err != nil {
				return nil, err
			}
			options, err := parseLine(l)
			if err != nil {
				return nil, err
			}
			for _, option := range options {
				more := Options{option}
				if option.Name == "config" {
					if more, err = r.config(option, within); err != nil {
						return nil, err
					}
				}
				all = append(all, more...)
			}
		}
	}
	return all, nil
}

func (r *reader) config(option Option, within []string) (Options, error) {
	switch name := option.Value; {
	case slices.Contains(within, name):
		return nil, fmt.Errorf("%s: --config=%s names itself: %s -> %[2]s", option.Place, name, strings.Join(within, " -> "))
	case !r.defines(name):
		return nil, fmt.Errorf("%s: --config=%s: no rc file has a line for build:%[2]s", option.Place, name)
	}
	return r.expand(":"+option.Value, append(slices.Clip(within), option.Value))
}

func (r *reader) defines(config string) bool {
	return slices.ContainsFunc(commands, func(command string) bool { return len(r.sections[command+":"+config]) > 0 })
}

// addPlatformConfig puts the config that is named after this system in place of
// the option that asks for it.
func (r *reader) addPlatformConfig(options Options) (Options, error) {
	const enable = "enable_platform_specific_config"
	if !options.IsOn(enable) {
		return options, nil
	}
	system := strings.Replace(runtime.GOOS, "darwin", "macos", 1)
	more, err := r.expand(":"+system, []string{system})
	return slices.Insert(options, options.lastIndex(enable)+1, more...), err
}

var abbreviations = map[string]string{
	"-c": "--compilation_mode", "-j": "--jobs", "-k": "--keep_going", "-k-": "--nokeep_going",
	"-s": "--subcommands", "-s-": "--nosubcommands", "-t": "--cache_test_results", "-t-": "--nocache_test_results",
}

func parseLine(l line) (Options, error) {
	words := slices.Clone(l.words)
	var options Options
	for ; len(words) > 0; words = words[1:] {
		word := words[0]
		if long, ok := abbreviations[word]; ok {
			word = long
		}
		text, ok := strings.CutPrefix(word, "--")
		if !ok || text == "" {
			return nil, fmt.Errorf("%s: %q is not an option; targets are named on the command line", l.place, word)
		}
		option := Option{Place: l.place}
		option.Name, option.Value, ok = strings.Cut(text, "=")
		switch valued := takesValue(option.Name); {
		case ok:
		case valued && len(words) == 1:
			return nil, fmt.Errorf("%s: %s needs a value", l.place, word)
		case valued, len(words) > 1 && isHarmless(option.Name) && !strings.HasPrefix(words[1], "--") && abbreviations[words[1]] == "":
			option.Value, words = words[1], words[1:]
		case strings.HasPrefix(text, "no") && !isHarmless(text):
			option.Name, option.Value = text[len("no"):], "false"
		default:
			option.Value = "true"
		}
		options = append(options, option)
	}
	return options, nil
}
