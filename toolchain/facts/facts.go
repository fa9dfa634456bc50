// Package facts turns messages into [driver.Fact], by a table of patterns.
//
// A table is TOML, with a [[rule]] for each [Rule]. The first that matches wins.
package facts

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"github.com/saggar-build/saggar/driver"
)

// Rule reads one sort of message.
type Rule struct {
	Kind driver.FactKind
	// Patterns are regular expressions, in which ^ and $ match at each line and every
	// kind of single quote is '. The first two groups are {name} and {other} in the
	// fields below, or the reverse if the first is called "other".
	Patterns []string
	// Name and Other are by default those two groups.
	Name, Other *string
	// Flags are separated by spaces.
	Flags         string
	Cause, Remedy string
	// Examples are texts that this rule must be the first to match, for tests.
	Examples []string

	compiled []*regexp.Regexp
}

// Table returns the rules.
type Table func() []Rule

// New returns a table that is read when it is first used. A mistake in it panics.
func New(text []byte) Table {
	return sync.OnceValue(func() []Rule {
		var table struct{ Rule []Rule }
		if err := toml.Unmarshal(text, &table); err != nil {
			panic(err)
		}
		for i, rule := range table.Rule {
			for _, pattern := range rule.Patterns {
				table.Rule[i].compiled = append(table.Rule[i].compiled, regexp.MustCompile("(?m)"+pattern))
			}
		}
		return table.Rule
	})
}

// Match returns what a text says, or the zero Fact.
func (t Table) Match(text string) driver.Fact {
	text = strings.NewReplacer("‘", "'", "’", "'", "`", "'").Replace(text)
	for _, rule := range t() {
		if fact, ok := rule.Match(text); ok {
			return fact
		}
	}
	return driver.Fact{}
}

// Match reports whether the rule reads a text whose quotes are plain.
func (r Rule) Match(text string) (driver.Fact, bool) {
	for _, pattern := range r.compiled {
		groups := pattern.FindStringSubmatch(text)
		if groups == nil {
			continue
		}
		groups = append(groups, "", "")
		name, other := groups[1], groups[2]
		if pattern.SubexpIndex("other") == 1 {
			name, other = other, name
		}
		fill := strings.NewReplacer("{name}", name, "{other}", other).Replace
		fact := driver.Fact{
			Kind: r.Kind, Name: fill(*cmp.Or(r.Name, new("{name}"))), Other: fill(*cmp.Or(r.Other, new("{other}"))),
			Problem: driver.Problem{Cause: fill(r.Cause), Remedy: fill(r.Remedy)},
		}
		for flag := range strings.FieldsSeq(r.Flags) {
			fact.Flags = append(fact.Flags, fill(flag))
		}
		return fact, true
	}
	return driver.Fact{}, false
}

// The limits on what is matched. A tool may print thousands of long messages.
const (
	maxRead  = 50
	maxNotes = 8
	maxLine  = 2 << 10
)

// Reader gives one output's diagnostics their facts.
type Reader struct {
	Table Table
	read  int
}

// Read sets the Fact of a diagnostic that a rule matches. The text is the message,
// after "CODE: " if it has a code; then "in FILE" if it has a line; then the notes.
// Warnings about sources, and all but the first few messages, are passed over.
func (r *Reader) Read(d *driver.Diagnostic, notes ...string) {
	if d.Severity == driver.Warning && d.Location.Line > 0 {
		return
	}
	if r.read++; r.read > maxRead && d.Severity != driver.Crash {
		return
	}
	lines := []string{strings.TrimPrefix(d.Code+": "+d.Message, ": ")}
	if d.Location.Line > 0 {
		lines = append(lines, "in "+d.Location.File)
	}
	lines = append(lines, notes[:min(len(notes), maxNotes)]...)
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line[:min(len(line), maxLine)])
	}
	if fact := r.Table.Match(strings.Join(lines, "\n")); fact.Kind != "" {
		d.Fact = fact
	}
}
