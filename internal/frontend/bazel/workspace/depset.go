package workspace

import (
	"errors"
	"slices"

	"go.starlark.net/starlark"
)

// depset is Bazel's set of sets, flattened at once.
type depset struct {
	*object
	items []starlark.Value
}

func (w *Workspace) depset(items []starlark.Value) *depset {
	toList := function("to_list", func(_ *starlark.Thread, unpack unpacker) (starlark.Value, error) {
		return starlark.NewList(slices.Clone(items)), unpack()
	})
	return &depset{w.object("depset", starlark.StringDict{"to_list": toList}), items}
}

func (d *depset) Truth() starlark.Bool { return len(d.items) > 0 }

func (w *Workspace) newDepset(_ *starlark.Thread, unpack unpacker) (starlark.Value, error) {
	var direct, transitive starlark.Value
	order := "default"
	if err := unpack("direct?", &direct, "order?", &order, "transitive?", &transitive); err != nil {
		return nil, err
	}
	own, err := elements(direct)
	sets, setsErr := elements(transitive)
	if err := errors.Join(err, setsErr); err != nil {
		return nil, err
	}
	var inherited []starlark.Value
	for _, set := range sets {
		d, ok := set.(*depset)
		if !ok {
			return nil, wrongType(set, "a depset")
		}
		inherited = append(inherited, d.items...)
	}
	all := slices.Concat(inherited, own)
	if order == "preorder" {
		all = slices.Concat(own, inherited)
	} else if order != "default" && order != "postorder" {
		return nil, notSupported("a depset in " + order + " order")
	}
	distinct := starlark.NewSet(len(all))
	for _, item := range all {
		if err := distinct.Insert(item); err != nil {
			return nil, err
		}
	}
	return w.depset(slices.Collect(distinct.Elements())), nil
}
