package ninja

import (
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/build/graph"
)

type quoting bool

const (
	quoted   quoting = true
	unquoted quoting = false
)

// An expander gives the values of one step's variables. After its first error
// they are all empty.
type expander struct {
	tables *tables
	files  *graph.Declared

	stepContext
	inputs, outputs []graph.FileID
	err             error

	out     []byte
	quoting quoting
	lookups int
	// active has the rule's variables that are being expanded.
	active []textID
	// work adds up bytes and lookups over all steps.
	work int64
}

// lookupWork is about how many bytes could be copied and hashed in the time of
// one lookup.
const lookupWork = 64

// moveTo turns to a step of the graph.
func (e *expander) moveTo(id graph.StepID) {
	e.stepContext, e.err = e.tables.steps[id], nil
	e.inputs, e.outputs = e.files.ExplicitInputs(id), e.files.ExplicitOutputs(id)
}

// value returns a variable's value, which lasts until the next call.
func (e *expander) value(name textID, q quoting) []byte {
	e.out = e.out[:0]
	e.appendValue(name, q)
	return e.out
}

func (e *expander) text(name textID, q quoting) string { return string(e.value(name, q)) }

func (e *expander) isSet(name textID) bool { return len(e.value(name, quoted)) > 0 }

func (e *expander) appendValue(name textID, q quoting) {
	start := len(e.out)
	e.quoting, e.lookups = q, 0
	e.expand(name)
	e.work += int64(len(e.out) - start + lookupWork*e.lookups)
	if e.err != nil {
		e.out = e.out[:0]
	}
}

func (e *expander) expand(name textID) {
	if e.lookups++; e.lookups > maxLookups {
		e.err = errTooManyLookups
	}
	if e.err != nil {
		return
	}
	t := e.tables
	switch name {
	case nameIn:
		e.appendPaths(e.inputs, " ")
	case nameInNewline:
		e.appendPaths(e.inputs, "\n")
	case nameOut:
		e.appendPaths(e.outputs, " ")
	default:
		// As in ninja, the rule comes second even when the first scope is the
		// file's, because the step binds nothing itself.
		if value, ok := t.own(e.scope, name); ok {
			e.appendText(t.text.At(value))
		} else if r := &t.rules[e.rule]; r.binds(name) {
			e.expandRule(r, name)
		} else {
			e.appendText(t.text.At(t.lookup(t.scopes[e.scope].parent, name)))
		}
	}
}

func (e *expander) expandRule(r *rule, name textID) {
	// Ninja tells a cycle from the second variable on, so its message starts there.
	if len(e.active) > 0 {
		if i := slices.Index(e.active[1:], name); i >= 0 {
			var names []string
			for _, step := range append(e.active[1+i:], name) {
				names = append(names, fixedTexts[step])
			}
			e.err = fatalError("cycle in rule variables: " + strings.Join(names, " -> "))
			return
		}
	}
	e.active = append(e.active, name)
	for _, term := range e.tables.termsOf(r, name) {
		if e.err != nil {
			break
		}
		if term.isVariable {
			e.expand(term.text)
		} else {
			e.appendText(e.tables.text.At(term.text))
		}
	}
	e.active = e.active[:len(e.active)-1]
}

func (e *expander) appendText(text string) {
	if len(e.out)+len(text) > maxValueSize {
		e.err = errValueTooLong
		return
	}
	e.out = append(e.out, text...)
}

func (e *expander) appendPaths(files []graph.FileID, separator string) {
	for i, file := range files {
		if i > 0 {
			e.out = append(e.out, separator...)
		}
		if e.quoting == quoted {
			e.out = graph.AppendQuoted(e.out, e.files.Spelling(file))
		} else {
			e.out = append(e.out, e.files.Spelling(file)...)
		}
		if len(e.out) > maxValueSize {
			e.err = errValueTooLong
			return
		}
	}
}
