package graph

import (
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCanonical(t *testing.T) {
	for _, c := range []struct{ path, unix, windows string }{
		{"", "", ""},
		{"./a//b/./c/", "a/b/c", "a/b/c"},
		{"a/..", ".", "."},
		{"a/../../b", "../b", "../b"},
		{"../../", "../..", "../.."},
		{"/../a", "/../a", "/../a"},
		{"/a/..", "/", "/"},
		{"//host/share", "/host/share", "//host/share"},
		{`a\.\b\..\c`, `a\.\b\..\c`, "a/c"},
		{"..a/b../...", "..a/b../...", "..a/b../..."},
	} {
		if unix, windows := canonical(c.path, false), canonical(c.path, true); unix != c.unix || windows != c.windows {
			t.Errorf("%q: got %q, and %q on Windows", c.path, unix, windows)
		}
	}
	if got := tidy(`a\.\b/c\..\d`, true); got != `a\b/d` {
		t.Errorf("separators as written: got %q", got)
	}
}

func TestCanonicalAgreesWithCleanOnRelativePaths(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.SampledFrom([]string{"", ".", "..", "a", "bc", ".d"})).Draw(t, "parts")
		name := rapid.SampledFrom([]string{".", "..", "a"}).Draw(t, "first") + "/" + strings.Join(parts, "/")
		if got, want := Canonical(name), path.Clean(name); got != want {
			t.Fatalf("%q: got %q, want %q", name, got, want)
		}
	})
}

func TestCanonicalPathsCostNoAllocation(t *testing.T) {
	for _, name := range []string{"a", "../../src/a.c", "/usr/include/.x/stdio.h", "."} {
		if n := testing.AllocsPerRun(10, func() { Canonical(name) }); n != 0 {
			t.Errorf("%q: %v allocations", name, n)
		}
	}
}
