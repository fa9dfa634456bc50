// Package label reads the names that BUILD files and command lines give to
// targets: labels such as @repo//pkg:name, and patterns such as //pkg/....
package label

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

// Label names a target. Repo is empty for the main workspace, and Package for
// a repository's root.
type Label struct {
	Repo    string
	Package string
	Name    string
}

// Parse reads a label that was written in the package of base.
func Parse(text string, base Label) (Label, error) {
	l, err := split(text, base)
	if err == nil {
		err = CheckName(l.Name)
	}
	if err != nil {
		return Label{}, fmt.Errorf("invalid label %q: %w", text, err)
	}
	return l, nil
}

func split(text string, base Label) (Label, error) {
	l := base
	if strings.HasPrefix(text, "@") {
		repo, rest, hasPackage := strings.Cut(strings.TrimPrefix(text[1:], "@"), "//")
		if strings.ContainsAny(repo, "@/:\\ ") || strings.HasPrefix(repo, ".") {
			return l, errors.New("a repository's name is followed by //")
		}
		if !hasPackage {
			return Label{Repo: repo, Name: repo}, nil
		}
		l.Repo, text = repo, "//"+rest
	}
	rest, absolute := strings.CutPrefix(text, "//")
	if !absolute {
		l.Name = strings.TrimPrefix(text, ":")
		if strings.Contains(l.Name, ":") {
			return l, errors.New("a label that names a package starts with //")
		}
		return l, nil
	}
	var named bool
	if l.Package, l.Name, named = strings.Cut(rest, ":"); !named {
		l.Name = rest[strings.LastIndexByte(rest, '/')+1:]
	}
	if l.Package == "" {
		return l, nil
	}
	return l, CheckName(l.Package)
}

// CheckName says why name cannot be that of a target or package. A valid name
// never leads out of its folder.
func CheckName(name string) error {
	if name == "" {
		return errors.New("the name is empty")
	}
	for _, c := range []byte(name) {
		if c < ' ' || c == ':' || c == '\\' {
			return fmt.Errorf("a name cannot contain %q", c)
		}
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." {
			return errors.New(`a name cannot have an empty, "." or ".." part`)
		}
	}
	return nil
}

// String is the label in full.
func (l Label) String() string { return l.PackageString() + ":" + l.Name }

// PackageString names the label's package: //pkg or @repo//pkg.
func (l Label) PackageString() string {
	if l.Repo == "" {
		return "//" + l.Package
	}
	return "@" + l.Repo + "//" + l.Package
}

// Sibling is another target of the same package.
func (l Label) Sibling(name string) Label { return Label{l.Repo, l.Package, name} }

// SamePackage reports whether both targets are in one package.
func (l Label) SamePackage(other Label) bool {
	return l.Repo == other.Repo && l.Package == other.Package
}

// Path is where a file of this name lies in its repository.
func (l Label) Path() string { return path.Join(l.Package, l.Name) }
