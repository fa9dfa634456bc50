package bazelrc

import (
	"maps"
	"slices"
	"strings"
)

// Option is one option, without its dashes. A switch is "true" or "false".
type Option struct {
	Name, Value string
	// Place is the file and line.
	Place string
}

// IsFlag reports whether the name is the label of a flag in a BUILD file.
func (o Option) IsFlag() bool {
	return strings.HasPrefix(o.Name, "//") || strings.HasPrefix(o.Name, "@")
}

// Options are in the order in which they apply.
type Options []Option

// Named returns the options that have one of some names.
func (o Options) Named(names ...string) Options {
	var found Options
	for _, option := range o {
		if slices.Contains(names, option.Name) {
			found = append(found, option)
		}
	}
	return found
}

// Values returns those of an option that may be repeated.
func (o Options) Values(name string) []string {
	var values []string
	for _, option := range o.Named(name) {
		values = append(values, option.Value)
	}
	return values
}

func (o Options) lastIndex(name string) int {
	for i, option := range slices.Backward(o) {
		if option.Name == name {
			return i
		}
	}
	return -1
}

// Last returns an option as it was last given, or else with Bazel's default. It
// reports whether either is known.
func (o Options) Last(name string) (Option, bool) {
	if i := o.lastIndex(name); i >= 0 {
		return o[i], true
	}
	value, ok := defaults[name]
	return Option{Name: name, Value: value}, ok
}

// IsOn returns the value of a switch.
func (o Options) IsOn(name string) bool {
	option, _ := o.Last(name)
	return Normal(option.Value) == "true"
}

// Normal spells the values of a switch as "true" and "false", and leaves others.
func Normal(value string) string {
	switch strings.ToLower(value) {
	case "1", "true", "t", "yes", "y":
		return "true"
	case "0", "false", "f", "no", "n":
		return "false"
	}
	return value
}

// Has reports whether an option has a value, as a config_setting asks, and
// whether that can be told.
func (o Options) Has(name, want string) (has, known bool) {
	if slices.Contains(repeatable, name) {
		return slices.Contains(o.Values(name), want), true
	}
	option, known := o.Last(name)
	return known && Normal(option.Value) == Normal(want), known
}

// Environment reads options such as --action_env. It returns the NAME=value
// entries that they set, and the names whose values are the caller's.
func (o Options) Environment(names ...string) (set, inherited []string) {
	last := map[string]string{}
	for _, option := range o.Named(names...) {
		name, _, _ := strings.Cut(option.Value, "=")
		last[name] = option.Value
	}
	for _, name := range slices.Sorted(maps.Keys(last)) {
		if last[name] == name {
			inherited = append(inherited, name)
		} else {
			set = append(set, last[name])
		}
	}
	return set, inherited
}

// Repositories maps the repositories that are overridden to their folders.
func (o Options) Repositories(root string) map[string]string {
	folders := map[string]string{}
	for _, option := range o.Named("override_repository", "override_module") {
		if name, dir, _ := strings.Cut(option.Value, "="); dir == "" {
			delete(folders, name)
		} else {
			folders[name] = resolve(root, dir)
		}
	}
	return folders
}

// applyAliases gives flags their labels in place of the names of --flag_alias.
func (o Options) applyAliases() {
	aliases := map[string]string{}
	for _, value := range o.Values("flag_alias") {
		name, flag, _ := strings.Cut(value, "=")
		aliases[name] = flag
	}
	for i, option := range o {
		if flag := aliases[option.Name]; flag != "" {
			o[i].Name = flag
		}
	}
}
