package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
)

// checkVisible says why from may not depend on t.
func (a *Analysis) checkVisible(t *target, from label.Label) error {
	if t.label.SamePackage(from) {
		return nil
	}
	entries, err := visibilityOf(t)
	for i := 0; err == nil && i < len(entries); i++ {
		var granted bool
		if granted, err = a.grants(entries[i], t.label, from); granted {
			return nil
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("the visibility of %s: %w", t.label, err)
	case t.rule == nil:
		return fmt.Errorf("%s is not visible from %s; name it in exports_files in %s", t.label, from.PackageString(), t.pkg.File)
	}
	return fmt.Errorf("%s is not visible from %s; add %q to its visibility at %s", t.label, from.PackageString(), from.Sibling("__pkg__"), t.rule.Stack)
}

func visibilityOf(t *target) ([]string, error) {
	if t.rule == nil {
		return t.pkg.SourceVisibility(t.label.Name), nil
	}
	if t.rule.Attrs["visibility"] != nil {
		return plainList(t.rule, "visibility")
	}
	// Conditions were once exempt from visibility, and many files rely on it.
	if t.resolved().condition != nil && t.pkg.DefaultVisibility == nil {
		return []string{"//visibility:public"}, nil
	}
	return t.pkg.DefaultVisibility, nil
}

// plainList reads a list that select cannot choose.
func plainList(t *workspace.Target, name string) ([]string, error) {
	switch value := t.Attrs[name].(type) {
	case nil:
		return nil, nil
	case []string:
		return value, nil
	case error:
		return nil, value
	}
	return nil, fmt.Errorf("%s at %s must be a list of strings, without select", name, t.Stack)
}

func (a *Analysis) grants(entry string, owner, from label.Label) (bool, error) {
	l, err := a.workspace.ParseLabel(entry, owner)
	switch {
	case err != nil:
		return false, err
	case l.Package == "visibility" && (l.Name == "public" || l.Name == "private"):
		return l.Name == "public", nil
	case l.Name == "__pkg__" || l.Name == "__subpackages__":
		return label.Pattern{Label: l.Sibling(""), Recursive: l.Name != "__pkg__"}.Matches(from), nil
	}
	return a.groupHolds(l, from, map[label.Label]bool{})
}

// groupHolds reports whether a package_group, or one that it includes, holds the
// package of from.
func (a *Analysis) groupHolds(group, from label.Label, seen map[label.Label]bool) (bool, error) {
	if seen[group] {
		return false, nil
	}
	seen[group] = true
	pkg, err := a.workspace.Package(group)
	if err != nil {
		if group.Repo != "" && group.Repo != from.Repo {
			// A repository that is not here has no say in what is.
			return false, nil
		}
		return false, err
	}
	t := pkg.Rule(group.Name)
	if t == nil || t.Kind != "package_group" {
		return false, fmt.Errorf("%s is not a package_group, __pkg__ or __subpackages__", group)
	}
	holds, err := a.listsPackage(t, from)
	if holds || err != nil {
		return holds, err
	}
	includes, err := plainList(t, "includes")
	for i := 0; err == nil && !holds && i < len(includes); i++ {
		var included label.Label
		if included, err = a.workspace.ParseLabel(includes[i], group); err == nil {
			holds, err = a.groupHolds(included, from, seen)
		}
	}
	return holds, err
}

func (a *Analysis) listsPackage(group *workspace.Target, from label.Label) (bool, error) {
	specs, err := plainList(group, "packages")
	holds := slices.Contains(specs, "public")
	for _, spec := range specs {
		if spec == "public" || spec == "private" {
			continue
		}
		text, negative := strings.CutPrefix(spec, "-")
		text, recursive := strings.CutSuffix(text, "...")
		if !strings.HasSuffix(text, "//") {
			text = strings.TrimSuffix(text, "/")
		}
		l, err := a.workspace.ParseLabel(text+":all", group.Label)
		if err != nil {
			return false, fmt.Errorf("%s at %s: %q is not //PACKAGE/... or //PACKAGE", group.Label, group.Stack, spec)
		}
		if (label.Pattern{Label: l.Sibling(""), Recursive: recursive}).Matches(from) {
			if negative {
				return false, nil
			}
			holds = true
		}
	}
	return holds, err
}
