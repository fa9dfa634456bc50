package label

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParse(t *testing.T) {
	base := Label{Repo: "here", Package: "a/b"}
	for text, want := range map[string]string{
		"x.cc":          "@here//a/b:x.cc",
		":sub/x y.cc":   "@here//a/b:sub/x y.cc",
		"//c/d":         "@here//c/d:d",
		"//:top":        "@here//:top",
		"@//c:d":        "//c:d",
		"@@//c:d":       "//c:d",
		"@zlib":         "@zlib//:zlib",
		"@zlib//c":      "@zlib//c:c",
		"":              "the name is empty",
		"//":            "the name is empty",
		"c:d":           "starts with //",
		"//c:d:e":       "cannot contain ':'",
		"../x.h":        `".." part`,
		"//c/../d:e":    `".." part`,
		"/usr/lib/x.a":  "an empty",
		`sub\x.cc`:      `cannot contain '\\'`,
		"@zlib:zlib":    "followed by //",
		"@../other//:x": "followed by //",
	} {
		l, err := Parse(text, base)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && l.String() != want {
			t.Errorf("Parse(%q) = %v, %v; want %s", text, l, err, want)
		}
	}
}

func TestWhatParsesPrintsAsItselfAndStaysInside(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SampledFrom([]string{"@", "//", "/", ":", ".", "..", "a", "b c", "é"}), 0, 7)
		l, err := Parse(strings.Join(parts.Draw(t, "parts"), ""), Label{Package: "p"})
		if err != nil {
			return
		}
		if again, err := Parse(l.String(), Label{Package: "other"}); err != nil || again != l {
			t.Fatalf("%#v came back as %#v, %v", l, again, err)
		}
		if Within(l.Path(), "..") || strings.HasPrefix(l.Path(), "/") {
			t.Fatalf("%v leads to %s", l, l.Path())
		}
	})
}

func TestParsePattern(t *testing.T) {
	for text, want := range map[string]Pattern{
		"//...":         {Recursive: true},
		"//a/...:all":   {Label: Label{Package: "a"}, Recursive: true},
		"@r//...":       {Label: Label{Repo: "r"}, Recursive: true},
		"...":           {Label: Label{Package: "sub"}, Recursive: true},
		"../...":        {Recursive: true},
		"-x/...":        {Label: Label{Package: "sub/x"}, Recursive: true, Negative: true},
		":all":          {Label: Label{Package: "sub"}},
		"//:*":          {},
		":t":            {Label: Label{Package: "sub", Name: "t"}},
		"../lib:t":      {Label: Label{Package: "lib", Name: "t"}},
		"//a/b/":        {Label: Label{Package: "a/b", Name: "b"}},
		"@r":            {Label: Label{Repo: "r", Name: "r"}},
		"deep/thing.cc": {Label: Label{Package: "sub/deep/thing.cc", Name: "thing.cc"}, Bare: true},
	} {
		if got, err := ParsePattern(text, "sub"); err != nil || got != want {
			t.Errorf("ParsePattern(%q) = %#v, %v; want %#v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-", "//a/...:b", "../..:x", "//a:"} {
		if got, err := ParsePattern(text, "sub"); err == nil {
			t.Errorf("ParsePattern(%q) = %#v, want an error", text, got)
		}
	}
}
