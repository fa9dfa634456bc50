package facts_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/toolchain/facts"
)

func TestReadFillsInTheFact(t *testing.T) {
	reader := facts.Reader{Table: facts.New([]byte(`[[rule]]
		kind = "k"
		patterns = ['''\AE1: '(?<other>\w+)' lacks (?<name>\w+)\nin a.c\nnote''']
		name = "{other}::{name}"
		flags = "-a {name}"
		cause = "no {name}"`))}
	d := driver.Diagnostic{Severity: driver.Error, Code: "E1", Message: "‘s’ lacks m", Location: driver.Location{File: "a.c", Line: 1}}
	reader.Read(&d, "  note")
	want := driver.Fact{Kind: "k", Name: "s::m", Other: "s", Flags: []string{"-a", "m"}, Problem: driver.Problem{Cause: "no m"}}
	if diff := cmp.Diff(want, d.Fact); diff != "" {
		t.Error(diff)
	}
}

func TestEachRuleIsTheFirstToMatchItsExamples(t *testing.T) {
	paths := testtool.Must(filepath.Glob(filepath.Join(testtool.Root(), "plugins/*/facts.toml")))
	for _, path := range append(paths, filepath.Join(testtool.Root(), "internal/inspect/diagnose/causes.toml")) {
		rules := facts.New(testtool.Must(os.ReadFile(path)))()
		for i, rule := range rules {
			if len(rule.Examples) == 0 {
				t.Errorf("%s: %q has no example", path, rule.Patterns)
			}
			for _, example := range rule.Examples {
				var fact driver.Fact
				first := slices.IndexFunc(rules, func(r facts.Rule) (ok bool) {
					fact, ok = r.Match(example)
					return ok
				})
				if first != i || fact.Name == "" && strings.Contains(rule.Cause+rule.Remedy+rule.Flags, "{name}") {
					t.Errorf("%s: rule %d, not %d, reads %q, as %+v", path, first, i, example, fact)
				}
			}
		}
	}
}
