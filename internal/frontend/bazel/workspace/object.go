package workspace

import (
	"slices"

	"go.starlark.net/starlark"
)

// opaque is the part of a value that has only a type, and is equal only to itself.
type opaque string

func (o opaque) String() string        { return "<" + string(o) + ">" }
func (o opaque) Type() string          { return string(o) }
func (o opaque) Freeze()               {}
func (o opaque) Truth() starlark.Bool  { return true }
func (o opaque) Hash() (uint32, error) { return starlark.String(o).Hash() }

// object is one of Bazel's, with the fields that Saggar supports. To ask for any
// other stops the evaluation: hasattr and getattr would swallow an error.
type object struct {
	opaque
	w      *Workspace
	fields starlark.StringDict
}

func (w *Workspace) object(name string, fields starlark.StringDict) *object {
	return &object{opaque(name), w, fields}
}

func (o *object) AttrNames() []string { return o.fields.Keys() }

func (o *object) Attr(name string) (starlark.Value, error) {
	if value, ok := o.fields[name]; ok {
		return value, nil
	}
	return nil, o.w.refuse(o.Type() + "." + name)
}

// unpacker reads a call's arguments, as starlark.UnpackArgs does.
type unpacker func(pairs ...any) error

// function makes one of the functions that define rules, or that rules call. It has
// only some of Bazel's parameters, so arguments that do not fit are not supported.
func function(name string, body func(*starlark.Thread, unpacker) (starlark.Value, error)) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return body(thread, func(pairs ...any) error {
			if err := starlark.UnpackArgs(name, args, kwargs, pairs...); err != nil {
				return notSupported(unmarked(err.Error()))
			}
			return nil
		})
	})
}

// elements returns those of a list, a tuple or a depset. None has none.
func elements(v starlark.Value) ([]starlark.Value, error) {
	switch v := v.(type) {
	case nil, starlark.NoneType:
		return nil, nil
	case starlark.Tuple:
		return v, nil
	case *starlark.List:
		return slices.Collect(v.Elements()), nil
	case *depset:
		return v.items, nil
	}
	return nil, wrongType(v, "a list or a depset")
}
