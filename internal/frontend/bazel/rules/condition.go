package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/frontend/bazel/bazelrc"
	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
)

// condition is something that select can ask.
type condition struct {
	matches bool
	// terms are what it asks for, each in one spelling.
	terms []string
}

func (c *condition) require(term string, holds bool) {
	c.terms, c.matches = union(c.terms, []string{term}), c.matches && holds
}

func (c *condition) include(other *condition) {
	c.terms, c.matches = union(c.terms, other.terms), c.matches && other.matches
}

// refines reports whether c asks for all that other does, and more.
func (c *condition) refines(other *condition) bool {
	return len(c.terms) > len(other.terms) &&
		!slices.ContainsFunc(other.terms, func(term string) bool { return !slices.Contains(c.terms, term) })
}

func (r *rule) conditionOf(attribute string, t *target) *condition {
	if t == nil {
		return &condition{}
	}
	if c := t.resolved().condition; c != nil {
		return c
	}
	r.failf(attribute, "%s is a %s, not a config_setting or constraint_value", t.label, t.resolved().kind)
	return &condition{}
}

func configSetting(r *rule) {
	c := &condition{matches: true}
	var unknown string
	define := func(name, want string) {
		got, ok := r.Defines[name]
		c.require("define "+name+"="+want, ok && got == want)
	}
	for _, entry := range r.dict("values") {
		if entry.Key == "define" {
			name, want, _ := strings.Cut(entry.Value, "=")
			define(name, want)
		} else {
			holds, known := r.optionIs(entry.Key, entry.Value)
			if c.require(entry.Key+"="+bazelrc.Normal(entry.Value), holds || !known); !known {
				unknown = entry.Key
			}
		}
	}
	for _, entry := range r.dict("define_values") {
		define(entry.Key, entry.Value)
	}
	for _, t := range r.deps("constraint_values") {
		c.include(r.conditionOf("constraint_values", t))
	}
	for _, entry := range r.dict("flag_values") {
		t := r.lookup("flag_values", entry.Key)
		if t == nil {
			return
		}
		if t = t.resolved(); t.setting == nil {
			r.failf("flag_values", "%s is a %s, not a flag", t.label, t.kind)
			return
		}
		want := flagText(t.kind, entry.Value)
		c.require(t.label.String()+"="+want, *t.setting == want)
	}
	if r.condition = c; len(c.terms) == 0 {
		r.failf("", "it needs values, define_values, constraint_values or flag_values")
	} else if c.matches && unknown != "" {
		r.unsupportedf("values", "the option %q is not supported, so nothing can tell whether it holds", unknown)
	}
}

func (a *Analysis) compilationMode() string { return cmp.Or(string(a.Mode), "fastbuild") }

// optionIs answers for Bazel's command line options, if it can.
func (a *Analysis) optionIs(option, want string) (holds, known bool) {
	switch option {
	case "compilation_mode":
		return strings.EqualFold(want, a.compilationMode()), true
	case "compiler":
		return want == a.platform().compiler, true
	case "cpu", "host_cpu":
		return slices.Contains(a.platform().cpuOptions(), want), true
	case "copt", "conlyopt", "cxxopt", "linkopt", "features", "action_env":
		option = a.prefix + option
	}
	return a.RC.Has(option, want)
}

func configSettingGroup(r *rule) {
	r.condition = &condition{matches: true}
	for _, t := range r.deps("match_all") {
		r.condition.include(r.conditionOf("match_all", t))
	}
	for _, t := range r.deps("match_any") {
		if r.condition = r.conditionOf("match_any", t); r.condition.matches {
			return
		}
	}
}

func constraintValue(r *rule) {
	var holds bool
	if r.label.Repo == "platforms" {
		holds = r.label.Package == "os" && r.label.Name == r.platform().os ||
			r.label.Package == "cpu" && r.label.Name == r.platform().cpu
	} else if setting := r.dep("constraint_setting"); setting != nil && setting.resolved().rule != nil {
		setting = setting.resolved()
		if text, ok := setting.rule.Attrs["default_constraint_value"].(string); ok {
			preset, err := r.workspace.ParseLabel(text, setting.label)
			r.fail("constraint_setting", err)
			holds = preset == r.label
		}
	}
	r.condition = &condition{matches: holds, terms: []string{r.label.String()}}
}

// flag takes its value from --define LABEL=VALUE, an rc file, or else its default.
func flag(r *rule) {
	var value string
	switch given := r.flagValues(r.label); {
	case len(given) > 0:
		value = given[len(given)-1]
	case r.label == label.Label{Repo: "rules_cuda", Package: "cuda", Name: "valid_toolchain_found"}:
		value = fmt.Sprint(r.tool(driver.CUDACompiler).err == nil)
	case r.label == label.Label{Repo: "bazel_tools", Package: "tools/cpp", Name: "compiler"}:
		value = r.platform().compiler
	default:
		value = fmt.Sprint(r.value("build_setting_default"))
	}
	if allowed := r.list("values"); len(allowed) > 0 && !slices.Contains(allowed, value) {
		r.failf("", "%q is not one of %q", value, allowed)
	}
	value = flagText(r.kind, value)
	r.setting = &value
}

func flagText(kind, value string) string {
	if kind != "bool_flag" {
		return value
	}
	return fmt.Sprint(bazelrc.Normal(value) == "true")
}
