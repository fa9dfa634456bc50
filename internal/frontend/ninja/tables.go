package ninja

import (
	"cmp"
	"slices"

	"github.com/saggar-build/saggar/internal/base/flat"
)

// A textID is the number of a name or a value in tables.text.
type textID = int32

// These texts are in every table. Rules can bind the names before numRuleNames.
const (
	nameCommand textID = iota
	nameDepfile
	nameDeps
	nameDescription
	nameDyndep
	nameGenerator
	nameHermetic
	nameIncludePrefix
	namePool
	nameResponseContent
	nameResponseFile
	nameRestat
	nameIn
	nameInNewline
	nameOut
	emptyText

	numRuleNames = nameIn
)

var fixedTexts = [...]string{
	nameCommand: "command", nameDepfile: "depfile", nameDeps: "deps", nameDescription: "description",
	nameDyndep: "dyndep", nameGenerator: "generator", nameHermetic: "saggar_hermetic",
	nameIncludePrefix: "msvc_deps_prefix", namePool: "pool", nameResponseContent: "rspfile_content",
	nameResponseFile: "rspfile", nameRestat: "restat",
	nameIn: "in", nameInNewline: "in_newline", nameOut: "out", emptyText: "",
}

type (
	scopeID int32
	ruleID  int32
)

const (
	noScope   scopeID = -1
	topScope  scopeID = 0
	phonyRule ruleID  = 0
)

// tables hold all that is needed to expand a step's variables, in a form that
// can be stored. Each distinct text is there once, which matters because CMake
// repeats a target's flags on every one of its steps.
type tables struct {
	text     flat.Strings
	steps    []stepContext
	rules    []rule
	terms    []term
	scopes   []scope
	bindings []binding
	// open has the variables of the files being parsed, which may still change.
	open []map[textID]textID
}

// stepContext is where a step finds its variables. A step that binds none has
// its file's scope.
type stepContext struct {
	rule  ruleID
	scope scopeID
}

type span struct{ start, end int32 }

type rule struct {
	name  textID
	scope scopeID
	// bound has a bit for each name that the rule binds.
	bound  uint32
	values [numRuleNames]span // of terms
}

func (r *rule) binds(name textID) bool { return name < numRuleNames && r.bound&(1<<name) != 0 }
func (r *rule) isEmpty(name textID) bool {
	return r.values[name].start == r.values[name].end
}

// A term is a stored piece.
type term struct {
	text       textID
	isVariable bool
}

type scope struct {
	parent scopeID
	// span is of bindings, sorted by name. While the scope is open, end is -1
	// and start is its position in open.
	span
}

type binding struct{ name, value textID }

func newTables() *tables {
	t := &tables{}
	for _, text := range fixedTexts {
		t.text.Intern(text)
	}
	t.rules = []rule{phonyRule: {name: t.text.Intern("phony")}}
	return t
}

// openScope starts the scope of a file. Scopes close in reverse order.
func (t *tables) openScope(parent scopeID) scopeID {
	t.scopes = append(t.scopes, scope{parent, span{int32(len(t.open)), -1}})
	t.open = append(t.open, map[textID]textID{})
	return scopeID(len(t.scopes) - 1)
}

func (t *tables) bind(id scopeID, name, value textID) { t.open[t.scopes[id].start][name] = value }

func (t *tables) closeScope(id scopeID) {
	start := len(t.bindings)
	for name, value := range t.open[len(t.open)-1] {
		t.bindings = append(t.bindings, binding{name, value})
	}
	t.open = t.open[:len(t.open)-1]
	t.scopes[id].span = t.sortBindings(start)
}

// addScope makes a closed scope of the bindings from start on.
func (t *tables) addScope(parent scopeID, start int) scopeID {
	t.scopes = append(t.scopes, scope{parent, t.sortBindings(start)})
	return scopeID(len(t.scopes) - 1)
}

func (t *tables) sortBindings(start int) span {
	slices.SortStableFunc(t.bindings[start:], func(a, b binding) int { return cmp.Compare(a.name, b.name) })
	return span{int32(start), int32(len(t.bindings))}
}

// own returns the value that a scope itself gives a name.
func (t *tables) own(id scopeID, name textID) (textID, bool) {
	s := t.scopes[id]
	if s.end < 0 {
		value, ok := t.open[s.start][name]
		return value, ok
	}
	// Of several bindings of one name, the last counts.
	low, high := s.start, s.end
	for low < high {
		if middle := low + (high-low)/2; t.bindings[middle].name <= name {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == s.start || t.bindings[low-1].name != name {
		return emptyText, false
	}
	return t.bindings[low-1].value, true
}

// lookup returns the value of a name in a scope or those around it.
func (t *tables) lookup(id scopeID, name textID) textID {
	for ; id != noScope; id = t.scopes[id].parent {
		if value, ok := t.own(id, name); ok {
			return value
		}
	}
	return emptyText
}

// variable is lookup by and for text.
func (t *tables) variable(id scopeID, name string) string {
	if known, ok := t.text.Lookup(name); ok {
		return t.text.At(t.lookup(id, known))
	}
	return ""
}

func (t *tables) termsOf(r *rule, name textID) []term {
	return t.terms[r.values[name].start:r.values[name].end]
}

func (t *tables) put(w *flat.Writer) {
	t.text.Put(w)
	flat.Put(w, t.steps)
	flat.Put(w, t.rules)
	flat.Put(w, t.terms)
	flat.Put(w, t.scopes)
	flat.Put(w, t.bindings)
}

func getTables(r *flat.Reader) *tables {
	t := &tables{}
	t.text.Get(r)
	t.steps = flat.Get[stepContext](r)
	t.rules = flat.Get[rule](r)
	t.terms = flat.Get[term](r)
	t.scopes = flat.Get[scope](r)
	t.bindings = flat.Get[binding](r)
	return t
}
