package bazel

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/frontend/bazel/rules"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
)

// Omission is what wildcards name, and is left out for one cause.
type Omission struct {
	// Names are labels, or //PACKAGE:all for a package that could not be evaluated.
	Names []string
	Cause string
}

// Describe says it on one line, with at most so many names.
func (o Omission) Describe(names int) string {
	text := strings.Join(o.Names[:min(names, len(o.Names))], ", ")
	if more := len(o.Names) - names; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return "left out " + text + ": " + o.Cause
}

// leaveOut notes what a wildcard named and cannot have, and reports whether the
// load can go on. A build goes on past what Saggar lacks, but not past a fault in
// the files. A target fails with its dependency's error, so it is left out with it.
func (l *loader) leaveOut(name string, err error) bool {
	var cause string
	if lacking, ok := errors.AsType[*workspace.UnsupportedError](err); ok {
		if cause = lacking.Brief; l.firstUnsupported == nil {
			l.firstUnsupported = err
		}
	} else if incompatible, ok := errors.AsType[*rules.IncompatibleError](err); ok {
		cause = incompatible.Error()
	} else if cause, _, _ = strings.Cut(err.Error(), "\n"); !l.ForQuery {
		return false
	}
	i := slices.IndexFunc(l.result.LeftOut, func(o Omission) bool { return o.Cause == cause })
	if i < 0 {
		i, l.result.LeftOut = len(l.result.LeftOut), append(l.result.LeftOut, Omission{Cause: cause})
	}
	l.result.LeftOut[i].Names = append(l.result.LeftOut[i].Names, name)
	return true
}

// checkSomethingIsLeft keeps a build that can make nothing from succeeding.
func (l *loader) checkSomethingIsLeft() error {
	if l.ForQuery || l.firstUnsupported == nil || slices.ContainsFunc(l.result.Targets, func(t rules.Built) bool { return t.IsProduct }) {
		return nil
	}
	return fmt.Errorf("%w\n  all that the patterns name is left out, so there is nothing to build", l.firstUnsupported)
}
