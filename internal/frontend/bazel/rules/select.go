package rules

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
)

// value is an attribute as this configuration has it, or nil.
func (r *rule) value(name string) workspace.Value {
	if r.failure != nil {
		return nil
	}
	return r.resolve(name, r.rule.Attrs[name])
}

func (r *rule) resolve(name string, value workspace.Value) workspace.Value {
	switch v := value.(type) {
	case error:
		r.fail(name, v)
		return nil
	case workspace.Select:
		return r.resolve(name, r.choose(name, v))
	case workspace.Sum:
		var total workspace.Value
		for _, term := range v {
			total = r.add(name, total, r.resolve(name, term))
		}
		return total
	}
	return value
}

func (r *rule) add(name string, a, b workspace.Value) workspace.Value {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case reflect.TypeOf(a) == reflect.TypeOf(b):
		switch a := a.(type) {
		case string:
			return a + b.(string)
		case []string:
			return slices.Concat(a, b.([]string))
		case workspace.Dict:
			return mergeDicts(a, b.(workspace.Dict))
		}
	}
	r.failf(name, "cannot add %s and %s", typeName(a), typeName(b))
	return nil
}

func mergeDicts(a, b workspace.Dict) workspace.Dict {
	merged := slices.Clone(a)
	for _, entry := range b {
		if i := slices.IndexFunc(merged, func(e workspace.Entry) bool { return e.Key == entry.Key }); i >= 0 {
			merged[i] = entry
		} else {
			merged = append(merged, entry)
		}
	}
	return merged
}

type match struct {
	workspace.Branch
	*condition
}

// choose picks the branch whose condition holds. Of several, one that asks for
// all that another does and more wins; those that remain must agree.
func (r *rule) choose(name string, s workspace.Select) workspace.Value {
	var matches []match
	var fallback *workspace.Branch
	var checked []string
	for _, branch := range s.Branches {
		if strings.HasSuffix(branch.Condition, "//conditions:default") {
			fallback = &branch
			continue
		}
		checked = append(checked, branch.Condition)
		if c := r.conditionOf(name, r.lookup(name, branch.Condition)); c.matches {
			matches = append(matches, match{branch, c})
		}
	}
	all := slices.Clone(matches)
	matches = slices.DeleteFunc(matches, func(m match) bool {
		return slices.ContainsFunc(all, func(other match) bool { return other.refines(m.condition) })
	})
	if len(matches) == 0 {
		if fallback != nil {
			return fallback.Value
		}
		r.failf(name, "no condition of select holds (%s): %s", strings.Join(checked, ", "),
			cmp.Or(s.NoMatchError, `add one that does, or "//conditions:default"`))
		return nil
	}
	for _, other := range matches[1:] {
		if !reflect.DeepEqual(other.Value, matches[0].Value) {
			r.failf(name, "select is ambiguous: both %s and %s hold, and neither is more specific", matches[0].Condition, other.Condition)
		}
	}
	return matches[0].Value
}
