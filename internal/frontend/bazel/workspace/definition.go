package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
)

// Definition is a rule that a .bzl file made with rule(). Those that make files
// from files are supported.
type Definition struct {
	opaque
	Attributes map[string]*Attribute

	// name is that of the global which holds it.
	name           string
	file           label.Label
	implementation starlark.Callable
	// outputs are templates, such as %{name}.h, by their names in ctx.outputs.
	outputs Dict
}

// Attribute is one of a Definition's.
type Attribute struct {
	opaque
	// Kind is the function of attr that made it.
	Kind string
	// ForTools is set if its labels are built to run during the build.
	ForTools bool

	preset                            Value
	mandatory, singleFile, executable bool
}

// IsLabel reports whether the attribute names other targets.
func (a *Attribute) IsLabel() bool { return strings.HasPrefix(a.Kind, "label") }

// defining makes a function that defines part of a rule. What it cannot support
// gives a placeholder, so that the file still loads.
func (w *Workspace) defining(name string, body func(*starlark.Thread, unpacker) (starlark.Value, error)) *starlark.Builtin {
	return function(name, func(thread *starlark.Thread, unpack unpacker) (starlark.Value, error) {
		value, err := body(thread, unpack)
		if lacking, ok := errors.AsType[*UnsupportedError](err); ok && !scopeOf(thread).implementing {
			return w.unsupported(strings.TrimPrefix(lacking.Error(), notSupportedPrefix)), nil
		}
		return value, err
	})
}

// definers are the globals with which rules are defined.
func (w *Workspace) definers() starlark.StringDict {
	attr := starlark.StringDict{}
	for kind := range strings.FieldsSeq("bool int label label_list output output_list string string_dict string_list") {
		attr[kind] = w.defining("attr."+kind, func(thread *starlark.Thread, unpack unpacker) (starlark.Value, error) {
			return w.newAttribute(kind, scopeOf(thread).file, unpack)
		})
	}
	for kind := range strings.FieldsSeq(`dormant_label dormant_label_list int_list label_keyed_string_dict label_list_dict license
		string_keyed_label_dict string_list_dict`) {
		attr[kind] = w.unsupported("attr." + kind)
	}
	return starlark.StringDict{
		"attr":            &starlarkstruct.Module{Name: "attr", Members: attr},
		"rule":            w.defining("rule", newDefinition),
		"provider":        w.defining("provider", newProvider),
		"DefaultInfo":     defaultInfo,
		"OutputGroupInfo": outputGroupInfo,
	}
}

func (w *Workspace) newAttribute(kind string, file label.Label, unpack unpacker) (starlark.Value, error) {
	a := &Attribute{opaque: "Attribute", Kind: kind}
	var preset, single, ignored starlark.Value = starlark.None, starlark.None, nil
	var cfg string
	var aspects *starlark.List
	// What is ignored only checks a value.
	err := unpack("default?", &preset, "doc?", &ignored, "mandatory?", &a.mandatory, "executable?", &a.executable, "cfg??", &cfg,
		"allow_single_file?", &single, "aspects?", &aspects, "allow_files?", &ignored, "allow_empty?", &ignored, "providers?", &ignored,
		"allow_rules?", &ignored, "values?", &ignored, "configurable?", &ignored)
	if _, computed := preset.(*starlark.Function); err == nil && (computed || aspects != nil && aspects.Len() > 0) {
		err = notSupported("an attribute with aspects or a computed default")
	}
	a.ForTools, a.singleFile, a.preset = cfg == "exec" || cfg == "host", bool(single.Truth()), convert(preset)
	if err != nil || !a.IsLabel() {
		return a, err
	}
	// A default means the same in every package.
	qualified := func(text string) string {
		l, parseErr := w.ParseLabel(text, file)
		err = cmp.Or(err, parseErr)
		return labelValue{w, l}.String()
	}
	switch preset := a.preset.(type) {
	case string:
		a.preset = qualified(preset)
	case []string:
		for i, text := range preset {
			preset[i] = qualified(text)
		}
	}
	return a, err
}

func newDefinition(thread *starlark.Thread, unpack unpacker) (starlark.Value, error) {
	d := &Definition{opaque: "rule", name: "rule", file: scopeOf(thread).file, Attributes: map[string]*Attribute{}}
	attrs, outputs := new(starlark.Dict), new(starlark.Dict)
	var runs, tests bool
	var ignored starlark.Value
	// Fragments and toolchains reach the implementation only through fields of ctx
	// that are not supported.
	err := unpack("implementation", &d.implementation, "attrs??", &attrs, "outputs??", &outputs, "executable?", &runs, "test?", &tests,
		"doc?", &ignored, "fragments?", &ignored, "host_fragments?", &ignored, "output_to_genfiles?", &ignored, "provides?", &ignored,
		"toolchains?", &ignored, "incompatible_use_toolchain_transition?", &ignored, "_skylark_testable?", &ignored)
	if err != nil {
		return nil, err
	}
	if runs || tests {
		return nil, notSupported("rule() for a test or an executable")
	}
	for key, value := range attrs.Entries() {
		name, _ := starlark.AsString(key)
		attribute, ok := value.(*Attribute)
		if !ok {
			return nil, wrongType(value, "an attribute")
		}
		d.Attributes[name] = attribute
	}
	d.outputs, err = stringDict(outputs)
	return d, err
}

// nameDefinitions gives the rules that a file defines the names of its globals.
func nameDefinitions(file label.Label, globals starlark.StringDict) {
	for _, name := range slices.Backward(globals.Keys()) {
		if d, ok := globals[name].(*Definition); ok && d.file == file {
			d.name = name
		}
	}
}

// Name implements starlark.Callable.
func (d *Definition) Name() string { return d.name }

// CallInternal declares a target.
func (d *Definition) CallInternal(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	return ruleFunction(d.name, d).CallInternal(thread, args, kwargs)
}

var outputPlaceholder = regexp.MustCompile(`%\{\w+\}`)

// complete gives a target its defaults, and names its outputs.
func (d *Definition) complete(t *Target) error {
	t.namedOutputs = map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(d.Attributes)) {
		a := d.Attributes[name]
		if t.Attrs[name] == nil && a.mandatory {
			return fmt.Errorf("%s: %s must be given", d.name, name)
		} else if t.Attrs[name] == nil && a.preset != nil {
			t.Attrs[name] = a.preset
		}
		if strings.HasPrefix(a.Kind, "output") {
			t.namedOutputs[name] = t.outputsIn(name)
		}
	}
	for _, output := range d.outputs {
		t.namedOutputs[output.Key] = []string{outputPlaceholder.ReplaceAllStringFunc(output.Value, func(placeholder string) string {
			name := placeholder[2 : len(placeholder)-1]
			text, ok := t.Attrs[name].(string)
			if a := d.Attributes[name]; !ok || a != nil && a.Kind != "string" {
				t.Unsupported = notSupported("an output that is named after " + placeholder)
				return t.Label.Name
			}
			return text
		})}
	}
	for _, name := range slices.Sorted(maps.Keys(t.namedOutputs)) {
		t.Outputs = append(t.Outputs, t.namedOutputs[name]...)
	}
	return nil
}

// provider makes the structs by which rules tell their dependents of themselves.
type provider struct{ opaque }

var (
	defaultInfo      = &provider{"DefaultInfo"}
	outputGroupInfo  = &provider{"OutputGroupInfo"}
	buildSettingInfo = &provider{"BuildSettingInfo"}
)

func newProvider(_ *starlark.Thread, unpack unpacker) (starlark.Value, error) {
	var ignored starlark.Value
	return &provider{"Provider"}, unpack("doc?", &ignored, "fields?", &ignored)
}

func (p *provider) Name() string { return p.Type() }

func (p *provider) CallInternal(_ *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if len(args) > 0 {
		return nil, errors.New("a provider takes only named arguments")
	}
	return starlarkstruct.FromKeywords(p, kwargs), nil
}
