package label

import (
	"fmt"
	"path"
	"strings"
)

// Pattern names one target, or all those of a package or of a tree of them.
type Pattern struct {
	// Label has no Name if the pattern is a wildcard.
	Label
	// Recursive takes in the packages below Package.
	Recursive bool
	// Negative takes targets away from those that earlier patterns named.
	Negative bool
	// Bare marks a relative path with no colon, whose package is not known until
	// the folders have been looked at. Package holds the whole path.
	Bare bool
}

// ParsePattern reads a pattern that was typed in dir, a slash-separated folder
// of the main workspace.
func ParsePattern(text, dir string) (Pattern, error) {
	var p Pattern
	var rest string
	rest, p.Negative = strings.CutPrefix(text, "-")
	if rest == "" {
		return p, fmt.Errorf("invalid target pattern %q: it is empty", text)
	}
	where, name, named := strings.Cut(rest, ":")
	if where == "..." || strings.HasSuffix(where, "/...") {
		p.Recursive, where = true, strings.TrimSuffix(where, "...")
	}
	wildcard := name == "all" || name == "*" || name == "all-targets"
	if p.Recursive && named && !wildcard {
		return p, fmt.Errorf("invalid target pattern %q: after ... only :all can follow", text)
	}
	if !strings.HasPrefix(where, "//") && !strings.HasPrefix(where, "@") {
		p.Bare = !named && !p.Recursive
		where = "//" + path.Join(dir, where)
		if where == "//." {
			where = "//"
		}
	} else if !strings.HasSuffix(where, "//") {
		where = strings.TrimSuffix(where, "/")
	}
	if p.Recursive || wildcard {
		where += ":all"
	} else if named {
		where += ":" + name
	}
	var err error
	p.Label, err = Parse(where, Label{})
	if p.Recursive || wildcard {
		p.Name = ""
	}
	return p, err
}

// Matches reports whether the pattern covers a target, Negative or not.
func (p Pattern) Matches(l Label) bool {
	if p.Recursive {
		return p.Repo == l.Repo && Within(l.Package, p.Package)
	}
	return p.SamePackage(l) && (p.Name == "" || p.Name == l.Name)
}

// Within reports whether pkg is root, or lies below it.
func Within(pkg, root string) bool {
	rest, ok := strings.CutPrefix(pkg, root)
	return ok && (root == "" || rest == "" || rest[0] == '/')
}
