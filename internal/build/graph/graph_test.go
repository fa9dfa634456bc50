package graph

import (
	"errors"
	"testing"
)

// chain returns a graph with a step for each pair of an output and its input.
func chain(t *testing.T, pairs ...string) *Graph {
	g := New()
	for i := 0; i < len(pairs); i += 2 {
		if _, err := g.AddStep(Spec{Outputs: []FileID{g.Intern(pairs[i])}, Inputs: []FileID{g.Intern(pairs[i+1])}}); err != nil {
			t.Fatal(err)
		}
	}
	return g
}

func TestResolve(t *testing.T) {
	g := chain(t, "out/main.o", "main.c", "program", "out/main.o")
	g.StateDir = "out"
	header := g.Intern("main.h")
	g.FirstDependent = func(file FileID) (FileID, bool) { return g.Outputs(0)[0], file == header }
	for name, want := range map[string]string{
		"./program": "program",
		"main.o":    "out/main.o",
		"main.c^":   "out/main.o",
		"main.h^":   "out/main.o",
		"program^":  "'program' has no out edge",
		"":          "empty path",
		"porgram":   "unknown target 'porgram', did you mean 'program'?",
		"clean":     "unknown target 'clean', did you mean 'ninja -t clean'?",
		"far away^": "unknown target 'far away'",
	} {
		var got string
		if file, err := g.Resolve(name); err != nil {
			got = err.Error()
		} else {
			got = g.Path(file)
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}

func TestACycleHasNoRoots(t *testing.T) {
	if _, err := chain(t, "a", "b", "b", "a").Targets(nil); !errors.Is(err, ErrNoRoots) {
		t.Errorf("got %v", err)
	}
}

func TestWindowsKeepsTheFirstSpelling(t *testing.T) {
	g := New()
	plain, mixed := g.mention("a/b", true), g.mention(`c\.\d/e\f`, true)
	if g.mention(`a\b`, true) != plain || g.mention("c/d/e/f", true) != mixed {
		t.Error("two spellings are two files")
	}
	if got := g.Spelling(plain) + " " + g.Spelling(mixed) + " " + g.Path(mixed); got != `a/b c\d/e\f c/d/e/f` {
		t.Errorf("got %s", got)
	}
}

func TestQuoting(t *testing.T) {
	for _, c := range []struct{ path, shell, windows string }{
		{"a/B-9_+.o", "a/B-9_+.o", "a/B-9_+.o"},
		{`a\b`, `'a\b'`, `a\b`},
		{"it's", `'it'\''s'`, "it's"},
		{`a\b c\`, `'a\b c\'`, `"a\b c\\"`},
		{`a\"b"`, `'a\"b"'`, `"a\\\"b\""`},
	} {
		if shell, windows := appendQuotedForShell(nil, c.path), appendQuotedForWindows(nil, c.path); string(shell) != c.shell || string(windows) != c.windows {
			t.Errorf("%s: got %s and %s", c.path, shell, windows)
		}
	}
}
