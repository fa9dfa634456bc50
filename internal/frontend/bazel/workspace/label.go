package workspace

import (
	"fmt"
	"path"
	"strings"

	"go.starlark.net/starlark"

	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
)

// labelValue is what Label returns.
type labelValue struct {
	w     *Workspace
	label label.Label
}

func (w *Workspace) labelFunction(base label.Label) *starlark.Builtin {
	return starlark.NewBuiltin("Label", func(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		var input starlark.Value
		if err := starlark.UnpackArgs(b.Name(), args, kwargs, "input", &input); err != nil {
			return nil, err
		}
		text, err := convertString(input)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.Name(), err)
		}
		l, err := w.ParseLabel(text, base)
		return labelValue{w, l}, err
	})
}

func (l labelValue) String() string { return "@@" + strings.TrimPrefix(l.label.String(), "@") }

func (l labelValue) Type() string { return "Label" }

func (l labelValue) Freeze() {}

func (l labelValue) Truth() starlark.Bool { return true }

func (l labelValue) Hash() (uint32, error) { return starlark.String(l.String()).Hash() }

func (l labelValue) AttrNames() []string {
	return []string{"name", "package", "relative", "repo_name", "workspace_name", "workspace_root"}
}

func (l labelValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "name":
		return starlark.String(l.label.Name), nil
	case "package":
		return starlark.String(l.label.Package), nil
	case "relative":
		return l.w.labelFunction(l.label), nil
	case "repo_name", "workspace_name":
		return starlark.String(l.label.Repo), nil
	case "workspace_root":
		if r, err := l.w.repository(l.label.Repo); err == nil {
			return starlark.String(r.dir), nil
		}
		return starlark.String(path.Join("external", l.label.Repo)), nil
	}
	return nil, nil //nolint:nilnil // This is how a value says that it has no such field.
}

// ParseLabel reads a label that was written in the package of base, and gives
// its repository the one name that it has throughout the workspace.
func (w *Workspace) ParseLabel(text string, base label.Label) (label.Label, error) {
	l, err := label.Parse(text, base)
	if err != nil || !strings.HasPrefix(text, "@") || strings.HasPrefix(text, "@@") {
		return l, err
	}
	l.Repo, err = w.canonicalName(l.Repo, base.Repo)
	return l, err
}

func (w *Workspace) canonicalName(name, writtenIn string) (string, error) {
	if _, fixed := builtinName(name); fixed || name == "" {
		return name, nil
	}
	if err := w.readDeclarations(); err != nil {
		return "", err
	}
	from, err := w.repository(writtenIn)
	if err != nil {
		return "", err
	}
	if err := w.readModule(from); err != nil {
		return "", err
	}
	if alias, ok := from.aliases[name]; ok {
		name = alias
	}
	if alias, ok := w.main.aliases[name]; ok {
		name = alias
	}
	return name, nil
}
