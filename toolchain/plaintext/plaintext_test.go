package plaintext

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestToUTF8(t *testing.T) {
	for data, want := range map[string]string{
		"":                               "",
		"é\r\n":                          "é\r\n",
		Mark + "é":                       "é",
		"\xe9 é":                         "\xe9 é",
		"\xff\xfe\xe9\x00=\xd8\x00\xdeX": "é😀",
		"\xfe\xff\x00\xe9":               "é",
	} {
		if got := string(ToUTF8([]byte(data))); got != want {
			t.Errorf("%q: got %q, want %q", data, got, want)
		}
	}
}

func TestUncoloured(t *testing.T) {
	for output, want := range map[string]string{
		"a[0m":                                "a[0m",
		"\x1b[01;31m\x1b[Kerror:\x1b[m\x1b[K": "error:",
		"[\x1b]8;;https://example.org/w\a-Wunused\x1b]8;;\a]":         "[-Wunused]",
		"[\x1b]8;;https://example.org/w\x1b\\-Wunused\x1b]8;;\x1b\\]": "[-Wunused]",
	} {
		if got := Uncoloured(output); got != want {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}

func TestUncolouredFollowsTheGrammarOfEscapes(t *testing.T) {
	grammar := regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\x1b\]8;[^\a\x1b]*(?:\a|\x1b\\)`)
	pieces := rapid.SampledFrom([]string{"\x1b", "\x1b[", "\x1b]8;", "\x1b\\", "\a", "0", ";", "?", "m", "K", "[", "@", " ", "é", "\xe9"})
	rapid.Check(t, func(t *rapid.T) {
		output := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		if got, want := Uncoloured(output), grammar.ReplaceAllString(output, ""); got != want {
			t.Fatalf("%q: got %q, want %q", output, got, want)
		}
	})
}
