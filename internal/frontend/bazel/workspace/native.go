package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"
)

// call is a call of a function that works on the package being evaluated.
type call struct {
	*Package
	thread *starlark.Thread
	name   string
	args   starlark.Tuple
	kwargs []starlark.Tuple
}

func (c call) unpack(pairs ...any) error {
	return starlark.UnpackArgs(c.name, c.args, c.kwargs, pairs...)
}

func packageFunction(name string, body func(call) (starlark.Value, error)) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		s := scopeOf(thread)
		switch {
		case s.pkg != nil:
			return body(call{s.pkg, thread, name, args, kwargs})
		case s.declaring != nil && name == "existing_rules":
			return s.declaring.declared, nil
		case s.declaring != nil && name == "existing_rule":
			// Macros for WORKSPACE ask this before they declare a repository.
			var wanted starlark.Value
			if err := starlark.UnpackArgs(name, args, kwargs, "name", &wanted); err != nil {
				return nil, err
			}
			rule, _, err := s.declaring.declared.Get(wanted)
			return rule, err
		}
		return nil, fmt.Errorf("%s can be called only from a BUILD file, or from a macro that one calls", name)
	})
}

// ruleFunction declares targets. The definition is nil for a built-in rule.
func ruleFunction(kind string, definition *Definition) *starlark.Builtin {
	return packageFunction(kind, func(c call) (starlark.Value, error) {
		if len(c.args) > 0 {
			return nil, fmt.Errorf("%s: a rule takes only named arguments", kind)
		}
		_, err := c.declare(c.thread, kind, definition, c.kwargs)
		return starlark.None, err
	})
}

func (w *Workspace) packageFunctions() starlark.StringDict {
	functions := starlark.StringDict{"licenses": starlark.NewBuiltin("licenses", ignore), "distribs": starlark.NewBuiltin("distribs", ignore)}
	for name, body := range map[string]func(call) (starlark.Value, error){
		"package":         setDefaults,
		"exports_files":   exportFiles,
		"glob":            w.glob,
		"existing_rule":   existingRule,
		"existing_rules":  existingRules,
		"package_name":    func(c call) (starlark.Value, error) { return starlark.String(c.Label.Package), c.unpack() },
		"repo_name":       func(c call) (starlark.Value, error) { return starlark.String(c.Label.Repo), c.unpack() },
		"repository_name": func(c call) (starlark.Value, error) { return starlark.String("@" + c.Label.Repo), c.unpack() },
		"module_name":     func(c call) (starlark.Value, error) { return w.moduleField(c, "name") },
		"module_version":  func(c call) (starlark.Value, error) { return w.moduleField(c, "version") },
		"package_relative_label": func(c call) (starlark.Value, error) {
			return w.labelFunction(c.Label).CallInternal(c.thread, c.args, c.kwargs)
		},
	} {
		functions[name] = packageFunction(name, body)
	}
	return functions
}

// moduleField is an argument of the call of module in the package's repository,
// or None if there is no such call.
func (w *Workspace) moduleField(c call, name string) (starlark.Value, error) {
	if err := cmp.Or(c.unpack(), w.readDeclarations(), w.readModule(c.repository)); err != nil || c.repository.module == nil {
		return starlark.None, err
	}
	return starlark.String(c.repository.module[name]), nil
}

// stringList is an argument that is a list of strings, or None.
type stringList []string

func (l *stringList) Unpack(v starlark.Value) error {
	switch value := convert(v).(type) {
	case nil:
	case []string:
		*l = value
	case error:
		if _, lacking := errors.AsType[*UnsupportedError](value); lacking {
			// The interpreter keeps only the text, and the value's has the marks.
			return fmt.Errorf("%s%s", notSupportedPrefix, v)
		}
		return value
	default:
		return fmt.Errorf("got %s, want a list of strings", v.Type())
	}
	return nil
}

func setDefaults(c call) (starlark.Value, error) {
	var ignored starlark.Value
	c.Features = append(c.Features, Features{Stack: callers(c.thread.CallStack())})
	return starlark.None, c.unpack("default_visibility?", (*stringList)(&c.DefaultVisibility),
		"default_applicable_licenses?", &ignored, "default_compatible_with?", &ignored,
		"default_deprecation?", &ignored, "default_hdrs_check?", &ignored,
		"default_package_metadata?", &ignored, "default_restricted_to?", &ignored,
		"default_testonly?", &ignored, "features?", (*stringList)(&c.Features[len(c.Features)-1].Names), "licenses?", &ignored)
}

func exportFiles(c call) (starlark.Value, error) {
	var names stringList
	var ignored starlark.Value
	visibility := stringList{"//visibility:public"}
	err := c.unpack("srcs", &names, "visibility?", &visibility, "licenses?", &ignored)
	for _, name := range names {
		c.exports[name] = visibility
	}
	return starlark.None, err
}

func existingRule(c call) (starlark.Value, error) {
	var name string
	if err := c.unpack("name", &name); err != nil {
		return nil, err
	}
	if t := c.byName[name]; t != nil && t.Label.Name == name {
		return describe(t)
	}
	return starlark.None, nil
}

func existingRules(c call) (starlark.Value, error) {
	rules := starlark.NewDict(len(c.Rules))
	for _, t := range c.Rules {
		attrs, err := describe(t)
		if err = errors.Join(err, rules.SetKey(starlark.String(t.Label.Name), attrs)); err != nil {
			return nil, err
		}
	}
	return rules, c.unpack()
}

// describe gives a target's kind, and those attributes that are plain values.
func describe(t *Target) (starlark.Value, error) {
	attrs := starlark.NewDict(len(t.Attrs) + 1)
	err := attrs.SetKey(starlark.String("kind"), starlark.String(t.Kind))
	for _, key := range slices.Sorted(maps.Keys(t.Attrs)) {
		if value := toStarlark(t.Attrs[key]); value != nil {
			err = errors.Join(err, attrs.SetKey(starlark.String(key), value))
		}
	}
	return attrs, err
}

func newList(texts []string) *starlark.List {
	values := make([]starlark.Value, len(texts))
	for i, text := range texts {
		values[i] = starlark.String(text)
	}
	return starlark.NewList(values)
}
