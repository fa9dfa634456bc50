package workspace

import (
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// UnsupportedError is a limit of Saggar's, and no fault of the files. A wildcard
// leaves out the targets that it stops.
type UnsupportedError struct {
	error
	// Brief is the cause without the place, for a line about many targets.
	Brief string
}

func (e *UnsupportedError) Unwrap() error { return e.error }

// Unsupported marks an error as an UnsupportedError.
func Unsupported(err error) error { return &UnsupportedError{err, err.Error()} }

const notSupportedPrefix = "not supported: "

func notSupported(what string) error {
	brief, _, cut := strings.Cut(what, ": repository @")
	if cut {
		brief += ", which is not on this machine)"
	}
	return &UnsupportedError{errors.New(notSupportedPrefix + what), notSupportedPrefix + brief}
}

// refuse stops the evaluation in progress, in a way that no caller can ignore.
func (w *Workspace) refuse(what string) error {
	w.guard.cancel(notSupportedPrefix + w.unsupported(what).String())
	return notSupported(what)
}

// wrongType blames Saggar if the value is a placeholder.
func wrongType(v starlark.Value, want string) error {
	if u, ok := v.(*unsupported); ok {
		return notSupported(u.what)
	}
	return fmt.Errorf("got %s, want %s", v.Type(), want)
}

// unsupported stands for something that Saggar lacks: aspect(), or a name from a
// repository that would have to be downloaded. Whatever is done with it gives
// it back, so the rest of the file evaluates, and only a target that it reaches
// fails.
type unsupported struct {
	w    *Workspace
	what string
}

func (w *Workspace) unsupported(what string) *unsupported { return &unsupported{w, what} }

// The marks enclose the text of an unsupported value, so that one that has been
// formatted into a string is still noticed. A file cannot contain them by chance.
const (
	markStart = "\uFDD0"
	markEnd   = "\uFDD1"
)

func unmarked(text string) string {
	return strings.NewReplacer(markStart, "", markEnd, "").Replace(text)
}

// unsupportedType starts the name of a placeholder's type. That has the marks too, so
// the interpreter's own complaints about one are recognised.
const unsupportedType = "unsupported "

// taint finds an unsupported value in a string.
func taint(text string) error {
	_, rest, found := strings.Cut(text, markStart)
	if !found {
		return nil
	}
	what, _, _ := strings.Cut(rest, markEnd)
	return notSupported(what)
}

func (u *unsupported) String() string        { return markStart + u.what + markEnd }
func (u *unsupported) Type() string          { return unsupportedType + u.String() }
func (u *unsupported) Name() string          { return u.what }
func (u *unsupported) Freeze()               {}
func (u *unsupported) Hash() (uint32, error) { return starlark.String(u.what).Hash() }
func (u *unsupported) AttrNames() []string   { return nil }

// Truth stops the evaluation, since either answer could give wrong targets.
func (u *unsupported) Truth() starlark.Bool {
	u.w.guard.cancel("a condition depends on what is " + notSupportedPrefix + u.String())
	return false
}

func (u *unsupported) Attr(string) (starlark.Value, error) { return u, nil }

func (u *unsupported) Binary(syntax.Token, starlark.Value, starlark.Side) (starlark.Value, error) {
	return u, nil
}

// CallInternal takes a call with a name to declare a target or a repository.
func (u *unsupported) CallInternal(thread *starlark.Thread, _ starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	s := scopeOf(thread)
	if s.implementing {
		// The call may be all that the rule is for.
		return nil, u.w.refuse(u.what)
	}
	name, named := "", false
	for _, pair := range kwargs {
		if pair[0] == starlark.String("name") {
			name, named = starlark.AsString(pair[1])
		}
	}
	switch {
	case named && s.declaring != nil:
		by, _, _ := strings.Cut(u.what, " ")
		u.w.declareUnavailable(name, by)
	case named && s.pkg != nil && s.pkg.byName[name] == nil:
		target, err := s.pkg.declare(thread, "target", nil, kwargs)
		if err != nil {
			return nil, err
		}
		target.Unsupported = notSupported(u.what)
	case !named && s.pkg != nil && u.w.statements[placeOf(thread.CallFrame(1).Pos)]:
		s.pkg.Unknown = append(s.pkg.Unknown, &Error{Stack: callers(thread.CallStack()), Err: notSupported(u.what)})
	}
	return u, nil
}

type place struct {
	file         string
	line, column int32
}

func placeOf(at syntax.Position) place { return place{at.Filename(), at.Line, at.Col} }

// noteStatement notes a call that is made only for its effect, alone or in a loop.
func (w *Workspace) noteStatement(statement syntax.Expr) {
	switch x := statement.(type) {
	case *syntax.CallExpr:
		w.statements[placeOf(x.Lparen)] = true
	case *syntax.Comprehension:
		w.noteStatement(x.Body)
	}
}
