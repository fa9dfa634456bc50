package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
)

// Package is what one BUILD file declares.
type Package struct {
	// Label has no Name.
	Label label.Label
	// File is the BUILD file, as messages name it.
	File string
	// Rules are in the order declared.
	Rules             []*Target
	DefaultVisibility []string
	// Unknown has the calls of unsupported macros that name no target, and may
	// declare any.
	Unknown []*Error
	// Features are those of REPO.bazel, and then its own.
	Features []Features

	repository *repository
	// byName maps the names of rules, and of the files that they make, to rules.
	byName map[string]*Target
	// exports maps exported source files to their visibility.
	exports map[string][]string
}

// Features is a list of features, and where it was given.
type Features struct {
	Names []string
	Stack Stack
}

// Target is one call of a rule.
type Target struct {
	Label   label.Label
	Package *Package
	Kind    string
	Attrs   map[string]Value
	// Outputs are the files that its attributes name, such as out and outs.
	Outputs []string
	// Definition is nil for a built-in rule.
	Definition *Definition
	Stack      Stack
	// Unsupported is set if the rule is one that Saggar could not load.
	Unsupported error

	// namedOutputs are a Definition's Outputs, by their names in ctx.outputs.
	namedOutputs map[string][]string
}

// Package evaluates the package that a label is in, once.
func (w *Workspace) Package(l label.Label) (*Package, error) {
	l.Name = ""
	known, ok := w.packages[l]
	if !ok {
		known.value, known.err = w.readPackage(l)
		w.packages[l] = known
	}
	return known.value, known.err
}

// IsUnread reports whether a package exists, and has not been evaluated.
func (w *Workspace) IsUnread(l label.Label) bool {
	if _, read := w.packages[l.Sibling("")]; read {
		return false
	}
	r, err := w.repository(l.Repo)
	return err == nil && r.isPackage(l.Package)
}

func (w *Workspace) readPackage(l label.Label) (*Package, error) {
	r, err := w.repository(l.Repo)
	if err != nil {
		return nil, err
	}
	src, err := r.buildFile(l)
	if err != nil {
		return nil, err
	}
	p := &Package{Label: l, File: src.name, repository: r, byName: map[string]*Target{}, exports: map[string][]string{}}
	if err := w.readDefaults(r); err != nil {
		return nil, err
	}
	p.DefaultVisibility, p.Features = r.defaults.value.DefaultVisibility, slices.Clone(r.defaults.value.Features)
	if _, err := w.evaluate(src, &scope{kind: buildFile, file: l, pkg: p}); err != nil {
		return nil, err
	}
	return p, nil
}

// readDefaults evaluates REPO.bazel, once. Its repo function is every package's
// first call of package.
func (w *Workspace) readDefaults(r *repository) error {
	if r.defaults == nil {
		r.defaults = &outcome[Package]{}
		r.defaults.err = w.readRootFile(r, "REPO.bazel")
	}
	return r.defaults.err
}

func (r *repository) buildFile(l label.Label) (source, error) {
	if l.Package == "" && r.rootBuildFile != nil {
		return r.rootBuildFile()
	}
	names, err := r.list(l.Package)
	switch name := names.firstFile(buildFileNames); {
	case slices.Contains(r.deleted, l.Package):
		return source{}, fmt.Errorf("no such package %s: --deleted_packages names it", l.PackageString())
	case name != "":
		return r.read(path.Join(l.Package, name))
	case r.disk == "":
		return source{}, notSupported(l.PackageString() + ", which the built-in @" + r.name + " lacks")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return source{}, err
	}
	return source{}, fmt.Errorf("no such package %s: there is no BUILD file in %s", l.PackageString(), path.Join(r.dir, l.Package, "."))
}

// Rule returns the rule that has this name or makes a file of this name, or nil.
func (p *Package) Rule(name string) *Target { return p.byName[name] }

// RepositoryDir is the root of the package's repository: absolute, or relative
// to the main root, for which it is empty.
func (p *Package) RepositoryDir() string { return p.repository.dir }

// IsBuiltin reports whether the package is Saggar's stand-in for one of Bazel's.
func (p *Package) IsBuiltin() bool { return p.repository.disk == "" }

// SourceVisibility is the visibility of a source file.
func (p *Package) SourceVisibility(name string) []string {
	if visibility, ok := p.exports[name]; ok {
		return visibility
	}
	return p.DefaultVisibility
}

// HasSource reports whether the package has a file or folder of this name. It
// fails if the name leads into another package.
func (p *Package) HasSource(name string) (bool, error) {
	dir := p.Label.Package
	for {
		names, err := p.repository.list(dir)
		first, rest, deeper := strings.Cut(name, "/")
		if err != nil || names[first] == absent || !deeper {
			return names[first] != absent, err
		}
		if names[first] == regularFile {
			return false, nil
		}
		if dir, name = path.Join(dir, first), rest; p.repository.isPackage(dir) {
			inner := label.Label{Repo: p.Label.Repo, Package: dir, Name: name}
			return false, fmt.Errorf("the file is in another package, where its label is %s", inner)
		}
	}
}

// declare adds the target that a call of a rule describes.
func (p *Package) declare(thread *starlark.Thread, kind string, definition *Definition, kwargs []starlark.Tuple) (*Target, error) {
	t := &Target{Package: p, Kind: kind, Definition: definition, Attrs: make(map[string]Value, len(kwargs)), Stack: callers(thread.CallStack())}
	for _, pair := range kwargs {
		if value := convert(pair[1]); value != nil {
			key, _ := starlark.AsString(pair[0])
			t.Attrs[key] = value
		}
	}
	name, ok := t.Attrs["name"].(string)
	if !ok {
		return nil, fmt.Errorf("%s: name must be given, as a string", kind)
	}
	t.Label = p.Label.Sibling(name)
	if err := p.claim(name, t); err != nil {
		return nil, err
	}
	if definition == nil {
		t.Outputs = append(t.outputsIn("outs"), t.outputsIn("out")...)
	} else if err := definition.complete(t); err != nil {
		return nil, err
	}
	for _, output := range t.Outputs {
		if output == name {
			continue
		}
		if err := p.claim(output, t); err != nil {
			return nil, err
		}
	}
	p.Rules = append(p.Rules, t)
	return t, nil
}

// outputsIn are the names of the files in an attribute.
func (t *Target) outputsIn(attribute string) (names []string) {
	given, _ := t.Attrs[attribute].([]string)
	if one, ok := t.Attrs[attribute].(string); ok {
		given = []string{one}
	}
	for _, name := range given {
		names = append(names, strings.TrimPrefix(name, ":"))
	}
	return names
}

func (p *Package) claim(name string, t *Target) error {
	if err := label.CheckName(name); err != nil {
		return fmt.Errorf("%s: invalid name %q: %w", t.Kind, name, err)
	}
	if other := p.byName[name]; other != nil && other.Unsupported != nil {
		// What could not be loaded was only guessed to declare this name.
		p.Rules = slices.DeleteFunc(p.Rules, func(rule *Target) bool { return rule == other && rule.Label.Name == name })
	} else if other != nil {
		return fmt.Errorf("%s: the name %q is taken by the %s at %s", t.Kind, name, other.Kind, other.Stack)
	}
	p.byName[name] = t
	return nil
}
