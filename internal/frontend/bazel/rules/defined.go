package rules

import (
	"maps"
	"slices"
	"strconv"

	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
)

// definedKind is a rule that a .bzl file defines.
func definedKind(d *workspace.Definition) kind {
	k := newKind(definedRule, "")
	k.attributes = slices.AppendSeq(k.attributes, maps.Keys(d.Attributes))
	return k
}

func definedRule(r *rule) {
	c := workspace.Context{
		Values: map[string]workspace.Value{}, Dependencies: map[string][]workspace.Dependency{},
		Variables: r.variables(), BinDir: r.binDir, OutputDir: r.output("").path,
	}
	// What the tools need beside them when they run.
	var runtime []string
	attributes := r.rule.Definition.Attributes
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		var deps []*target
		switch attributes[name].Kind {
		case "bool":
			c.Values[name] = r.boolean(name, false)
		case "int":
			c.Values[name], _ = attribute[int](r, name)
		case "string":
			c.Values[name] = r.text(name)
		case "string_list":
			c.Values[name] = r.list(name)
		case "string_dict":
			c.Values[name] = r.dict(name)
		case "label_list":
			deps = r.deps(name)
		case "label":
			if t := r.dep(name); t != nil {
				deps = []*target{t}
			}
		default:
			// An output, which is named already unless it is faulty.
			r.value(name)
		}
		if attributes[name].IsLabel() {
			c.Dependencies[name] = nil
		}
		for _, t := range deps {
			c.Dependencies[name] = append(c.Dependencies[name], r.dependency(name, t))
			if attributes[name].ForTools {
				runtime = append(runtime, t.resolved().runtime...)
			}
		}
	}
	if r.failure != nil {
		return
	}
	result, err := r.workspace.Implement(r.rule, c)
	if r.fail("", err); err != nil {
		return
	}
	r.files, r.providers = fromStarlark(result.Files), result.Providers
	for _, a := range result.Actions {
		r.action(a, runtime)
	}
}

func (r *rule) dependency(attribute string, t *target) workspace.Dependency {
	actual := t.resolved()
	dep := workspace.Dependency{Label: actual.label, Providers: actual.providers}
	for _, f := range r.filesIn(attribute, t) {
		seen := workspace.File{Path: f.path, Label: f.label}
		if f.generated {
			seen.Root = r.analysisFor(attribute).binDir
		}
		dep.Files = append(dep.Files, seen)
	}
	if actual.setting == nil {
		return dep
	}
	switch actual.kind {
	case "bool_flag":
		dep.Setting = *actual.setting == "true"
	case "int_flag":
		dep.Setting, _ = strconv.Atoi(*actual.setting)
	default:
		dep.Setting = *actual.setting
	}
	return dep
}

func fromStarlark(files []workspace.File) []file {
	converted := make([]file, len(files))
	for i, f := range files {
		converted[i] = file{path: f.Path, label: f.Label, generated: f.Root != ""}
	}
	return converted
}

// action adds the step for what an implementation asked.
func (r *rule) action(a workspace.Action, runtime []string) {
	inputs, outputs := union(fromStarlark(a.Inputs)), fromStarlark(a.Outputs)
	switch {
	case len(a.Args) > 0:
		args := a.Args
		if len(a.Env) > 0 {
			args = []string{"env"}
			for _, entry := range a.Env {
				args = append(args, entry.Key+"="+entry.Value)
			}
			args = append(args, a.Args...)
		}
		s := step{inputs: paths(inputs), implicit: runtime, outputs: paths(outputs), hermetic: isHermetic(slices.Concat(a.Requirements, r.list("tags")))}
		r.script(s, r.scriptEnvironment(s.hermetic)+shell.QuotePOSIX(args...))
	case len(inputs) > 0:
		r.writeOutput(outputs[0], templateScript(inputs[0], a.Substitutions), inputs...)
	default:
		r.writeOutput(outputs[0], contentScript(a.Content))
	}
}
