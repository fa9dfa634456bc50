package workspace

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
)

// File is a source or an output, as an implementation sees it.
type File struct {
	// Path is as commands spell it.
	Path  string
	Label label.Label
	// Root is the folder of outputs that holds it, or empty for a source.
	Root string
}

// Dependency is a target that an attribute names.
type Dependency struct {
	Label label.Label
	Files []File
	// Setting is a flag's value, or nil.
	Setting Value
	// Providers are those of an Implemented target.
	Providers Providers
}

// Providers are what an implementation returned.
type Providers []*starlarkstruct.Struct

// Context is what an implementation is given.
type Context struct {
	// Values has the attributes that are neither labels nor outputs, and
	// Dependencies the labels.
	Values       map[string]Value
	Dependencies map[string][]Dependency
	// Variables are the Make variables.
	Variables map[string]string
	// OutputDir is the package's folder of outputs, within BinDir.
	BinDir, OutputDir string
}

// Implemented is what an implementation asked for.
type Implemented struct {
	Actions []Action
	// Files are what building the target makes.
	Files     []File
	Providers Providers
}

// implementation is one run of a Definition's function.
type implementation struct {
	*Workspace
	Context
	Implemented
	target *Target
	// made tells, for each output that has been declared, whether an action makes it.
	made map[File]bool
}

// Implement runs the implementation of a target that has a Definition.
func (w *Workspace) Implement(t *Target, c Context) (Implemented, error) {
	if err := w.OnInput("implement "+t.Label.String(), fmt.Append(nil, c)); err != nil {
		return Implemented{}, err
	}
	run := &implementation{Workspace: w, Context: c, target: t, made: map[File]bool{}}
	ctx, err := run.context()
	if err != nil {
		return Implemented{}, err
	}
	thread, err := w.startThread(&scope{kind: extensionFile, file: t.Definition.file, implementing: true})
	if err != nil {
		return Implemented{}, err
	}
	defer w.guard.leave()
	returned, err := starlark.Call(thread, t.Definition.implementation, starlark.Tuple{ctx}, nil)
	if err != nil {
		return Implemented{}, locate(err)
	}
	err = run.finish(returned)
	return run.Implemented, err
}

func (run *implementation) declare(name string) File {
	f := File{path.Join(run.OutputDir, name), run.target.Label.Sibling(name), run.BinDir}
	if _, declared := run.made[f]; !declared {
		run.made[f] = false
	}
	return f
}

// context makes the implementation's argument.
func (run *implementation) context() (*object, error) {
	t := run.target
	attr := starlark.StringDict{"name": starlark.String(t.Label.Name)}
	file, files, executable, outputs := starlark.StringDict{}, starlark.StringDict{}, starlark.StringDict{}, starlark.StringDict{}
	for name, value := range run.Values {
		attr[name] = toStarlark(value)
	}
	for _, name := range slices.Sorted(maps.Keys(run.Dependencies)) {
		a := t.Definition.Attributes[name]
		var targets, all []starlark.Value
		for _, dep := range run.Dependencies[name] {
			targets, all = append(targets, run.targetValue(dep)), append(all, run.fileValues(dep.Files)...)
		}
		attr[name], files[name] = oneOrList(a.Kind, targets), starlark.NewList(all)
		if !a.singleFile && !a.executable {
			continue
		}
		if len(all) != len(targets) && a.singleFile {
			return nil, fmt.Errorf("%s: it has %d files, not one", name, len(all))
		} else if len(all) == len(targets) {
			file[name] = oneOrList(a.Kind, all)
			executable[name] = file[name]
		}
	}
	for name, names := range t.namedOutputs {
		var declared []File
		for _, name := range names {
			declared = append(declared, run.declare(name))
		}
		kind := "output"
		if a := t.Definition.Attributes[name]; a != nil {
			kind = a.Kind
		}
		outputs[name] = oneOrList(kind, run.fileValues(declared))
	}
	var variables Dict
	for _, name := range slices.Sorted(maps.Keys(run.Variables)) {
		variables = append(variables, Entry{name, run.Variables[name]})
	}
	return run.object("ctx", starlark.StringDict{
		"label": labelValue{run.Workspace, t.Label}, "attr": run.object("ctx.attr", attr), "outputs": run.object("ctx.outputs", outputs),
		"file": run.object("ctx.file", file), "files": run.object("ctx.files", files), "executable": run.object("ctx.executable", executable),
		"bin_dir": run.root(run.BinDir), "genfiles_dir": run.root(run.BinDir), "var": toStarlark(variables),
		"actions": run.actions(), "runfiles": run.runfiles(),
	}), nil
}

func oneOrList(kind string, values []starlark.Value) starlark.Value {
	switch {
	case strings.HasSuffix(kind, "_list"):
		return starlark.NewList(values)
	case len(values) == 0:
		return starlark.None
	}
	return values[0]
}

func (w *Workspace) root(dir string) *object {
	return w.object("root", starlark.StringDict{"path": starlark.String(dir)})
}

// runfiles returns ctx.runfiles. No runfiles are made, so its results hold nothing.
func (w *Workspace) runfiles() *starlark.Builtin {
	none := w.object("runfiles", nil)
	same := function("runfiles", func(*starlark.Thread, unpacker) (starlark.Value, error) { return none, nil })
	none.fields = starlark.StringDict{"merge": same, "merge_all": same}
	return same
}

// finish reads what the implementation returned, and checks that each output is made.
func (run *implementation) finish(returned starlark.Value) error {
	returned.Freeze()
	values, err := elements(returned)
	if err != nil {
		values = []starlark.Value{returned}
	}
	for _, name := range run.target.Outputs {
		run.Files = append(run.Files, run.declare(name))
	}
	for _, value := range values {
		info, ok := value.(*starlarkstruct.Struct)
		if !ok || info.Constructor() == starlarkstruct.Default {
			return notSupported("a rule that returns " + unmarked(value.Type()))
		}
		run.Providers = append(run.Providers, info)
		if files, _ := info.Attr("files"); info.Constructor() == defaultInfo && files != nil && files != starlark.None {
			if run.Files, err = filesIn(files); err != nil {
				return fmt.Errorf("DefaultInfo: %w", err)
			}
		}
	}
	var unmade []string
	for f, made := range run.made {
		if !made {
			unmade = append(unmade, f.Label.Name)
		}
	}
	if len(unmade) > 0 {
		return errors.New("no action makes " + slices.Min(unmade))
	}
	return nil
}

// fileValue is a File in Starlark.
type fileValue struct {
	opaque
	File
	w *Workspace
}

func (w *Workspace) fileValues(files []File) []starlark.Value {
	values := make([]starlark.Value, len(files))
	for i, f := range files {
		values[i] = fileValue{"File", f, w}
	}
	return values
}

func (f fileValue) Hash() (uint32, error) { return starlark.String(f.Path).Hash() }

func (f fileValue) Cmp(other starlark.Value, _ int) (int, error) {
	return strings.Compare(f.Path, other.(fileValue).Path), nil
}

func (f fileValue) AttrNames() []string { return f.fields().AttrNames() }

func (f fileValue) Attr(name string) (starlark.Value, error) { return f.fields().Attr(name) }

func (f fileValue) fields() *object {
	short := f.Label.Path()
	if f.Label.Repo != "" {
		short = path.Join("..", f.Label.Repo, short)
	}
	return f.w.object("File", starlark.StringDict{
		"path": starlark.String(f.Path), "short_path": starlark.String(short), "root": f.w.root(f.Root),
		"dirname": starlark.String(path.Dir(f.Path)), "basename": starlark.String(path.Base(f.Path)),
		"extension": starlark.String(strings.TrimPrefix(path.Ext(f.Path), ".")),
		"is_source": starlark.Bool(f.Root == ""), "is_directory": starlark.False,
	})
}

// filesIn reads a list or a depset of files, in which there may be more depsets.
func filesIn(v starlark.Value) ([]File, error) {
	items, err := elements(v)
	var files []File
	for _, item := range items {
		switch item := item.(type) {
		case fileValue:
			files = append(files, item.File)
		case *depset:
			more, err := filesIn(item)
			if files = append(files, more...); err != nil {
				return nil, err
			}
		default:
			return nil, wrongType(item, "a File")
		}
	}
	return files, err
}

// targetValue is a Dependency in Starlark. It is indexed by providers.
type targetValue struct {
	*object
	Dependency
}

func (w *Workspace) targetValue(dep Dependency) *targetValue {
	fields := starlark.StringDict{"label": labelValue{w, dep.Label}, "files": w.depset(w.fileValues(dep.Files))}
	return &targetValue{w.object("Target", fields), dep}
}

func (t *targetValue) Get(key starlark.Value) (starlark.Value, bool, error) {
	switch p, _ := key.(*provider); {
	case p == nil || p == outputGroupInfo:
		// Bazel's own rules may have it.
		return nil, false, t.w.refuse(strings.TrimPrefix(unmarked(key.Type()), unsupportedType))
	case p == defaultInfo:
		return t.w.object("DefaultInfo", starlark.StringDict{"files": t.fields["files"]}), true, nil
	case p == buildSettingInfo && t.Setting != nil:
		return t.w.object("BuildSettingInfo", starlark.StringDict{"value": toStarlark(t.Setting)}), true, nil
	}
	for _, info := range t.Providers {
		if info.Constructor() == key {
			return info, true, nil
		}
	}
	return nil, false, nil
}
