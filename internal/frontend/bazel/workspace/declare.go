package workspace

import (
	"cmp"
	"errors"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
)

// readDeclarations evaluates the main repository's MODULE.bazel and WORKSPACE,
// once. A load within them sees the repositories declared above it.
func (w *Workspace) readDeclarations() error {
	if w.declarations != nil {
		return w.declarations.err
	}
	w.declarations = &outcome[struct{}]{}
	var err error
	if !w.PreferModule {
		err = w.readModule(w.main)
	}
	if err == nil {
		err = w.readRootFile(w.main, "WORKSPACE.bazel", "WORKSPACE")
	}
	if err == nil {
		err = w.readModule(w.main)
	}
	w.declarations.err = err
	return err
}

func (w *Workspace) readModule(r *repository) error {
	if r.moduleRead {
		return nil
	}
	r.moduleRead = true
	return w.readRootFile(r, "MODULE.bazel")
}

func (w *Workspace) readRootFile(r *repository, names ...string) error {
	entries, err := r.list("")
	name := entries.firstFile(names)
	if name == "" {
		return err
	}
	src, err := r.read(name)
	if err != nil {
		return err
	}
	_, err = w.evaluate(src, &scope{kind: workspaceFile, file: label.Label{Repo: r.name, Name: name}, declaring: r})
	return err
}

// declaration is a call in WORKSPACE or MODULE.bazel, with its string arguments.
type declaration struct {
	in      *repository
	args    map[string]string
	renames Dict
}

// declarer makes a function of WORKSPACE or MODULE.bazel.
func declarer(name string, apply func(declaration) error) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, _ starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		d := declaration{in: scopeOf(thread).declaring, args: map[string]string{}}
		if d.in == nil {
			return nil, fmt.Errorf("%s belongs in WORKSPACE or MODULE.bazel", name)
		}
		for _, pair := range kwargs {
			key, _ := starlark.AsString(pair[0])
			switch value := convert(pair[1]).(type) {
			case string:
				d.args[key] = value
			case Dict:
				if key == "repo_mapping" {
					d.renames = value
				}
			}
		}
		if err := apply(d); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return starlark.None, nil
	})
}

func (w *Workspace) declarers() starlark.StringDict {
	functions := starlark.StringDict{}
	for name, apply := range map[string]func(declaration) error{
		"workspace":            declareSelf,
		"module":               declareModule,
		"bazel_dep":            w.declareDependency,
		"local_repository":     w.declareLocal,
		"new_local_repository": w.declareLocal,
		"local_path_override":  w.declareLocal,
	} {
		functions[name] = declarer(name, apply)
	}
	functions["use_repo_rule"] = starlark.NewBuiltin("use_repo_rule", func(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		var file, name string
		if err := starlark.UnpackArgs(b.Name(), args, kwargs, "repo_rule_bzl_file", &file, "repo_rule_name", &name); err != nil {
			return nil, err
		}
		if function, ok := functions[name]; ok {
			return function, nil
		}
		return w.unsupported(name), nil
	})
	functions["register_toolchains"] = starlark.NewBuiltin("register_toolchains", w.registerToolchains)
	functions["repo"] = starlark.NewBuiltin("repo", func(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		s := scopeOf(thread)
		if s.file.Name != "REPO.bazel" {
			return nil, errors.New("repo belongs in REPO.bazel")
		}
		return setDefaults(call{&s.declaring.defaults.value, thread, b.Name(), args, kwargs})
	})
	return functions
}

// Registration is an argument of register_toolchains.
type Registration struct {
	Pattern string
	Stack   Stack
}

// Toolchains lists what the main repository registers, as far as its files can be
// evaluated.
func (w *Workspace) Toolchains() []Registration {
	// A fault there is for the targets that need a repository to report.
	_ = w.readDeclarations()
	return w.toolchains
}

func (w *Workspace) registerToolchains(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	for _, arg := range args {
		if pattern, err := convertString(arg); err == nil && scopeOf(thread).declaring == w.main {
			w.toolchains = append(w.toolchains, Registration{pattern, callers(thread.CallStack())})
		}
	}
	return starlark.None, nil
}

func declareSelf(d declaration) error {
	for _, key := range []string{"name", "repo_name"} {
		if name := d.args[key]; name != "" {
			d.in.aliases[name] = d.in.name
		}
	}
	return nil
}

func declareModule(d declaration) error {
	d.in.module = d.args
	return declareSelf(d)
}

func (w *Workspace) declareDependency(d declaration) error {
	name := d.args["name"]
	if alias := d.args["repo_name"]; alias != "" {
		d.in.aliases[alias] = name
	}
	w.declareUnavailable(name, "bazel_dep")
	return nil
}

func (w *Workspace) declareUnavailable(name, by string) {
	if w.repositories[name] == nil {
		r := newRepository(name)
		r.unavailable = unavailable(name, "comes from "+by+", and downloads and repository rules are not supported")
		w.repositories[name] = r
	}
}

func (w *Workspace) declareLocal(d declaration) error {
	name, dir := cmp.Or(d.args["name"], d.args["module_name"]), d.args["path"]
	if _, overridden := w.Overrides[name]; overridden || d.in != w.main {
		return nil
	}
	if name == "" || dir == "" {
		return errors.New("name and path must be strings")
	}
	if _, err := label.Parse("@"+name, label.Label{}); err != nil {
		return err
	}
	r := w.localRepository(name, dir)
	if _, err := r.list(""); err != nil {
		r.unavailable = fmt.Errorf("repository @%s: %w", name, err)
	}
	for _, rename := range d.renames {
		r.aliases[trimAt(rename.Key)] = trimAt(rename.Value)
	}
	if content, ok := d.args["build_file_content"]; ok {
		r.rootBuildFile = func() (source, error) { return source{"@" + name + "//:BUILD", []byte(content)}, nil }
	} else if file := d.args["build_file"]; file != "" {
		r.rootBuildFile = func() (source, error) { return w.readLabel(file) }
	}
	w.repositories[name] = r
	rule := new(starlark.Dict)
	return errors.Join(rule.SetKey(starlark.String("name"), starlark.String(name)), d.in.declared.SetKey(starlark.String(name), rule))
}

func trimAt(name string) string {
	l, _ := label.Parse(name, label.Label{})
	return l.Repo
}

func (w *Workspace) readLabel(text string) (source, error) {
	l, err := w.ParseLabel(text, label.Label{})
	if err != nil {
		return source{}, err
	}
	r, err := w.repository(l.Repo)
	if err != nil {
		return source{}, err
	}
	return r.read(l.Path())
}
