package terminal

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func filtered(mode Mode, writes ...string) string {
	var out strings.Builder
	w := NewWriter(&out, mode)
	for _, text := range writes {
		_, _ = w.Write([]byte(text))
	}
	_ = w.Close()
	return out.String()
}

func TestWhatIsKept(t *testing.T) {
	for _, c := range []struct{ text, plain, coloured string }{
		{"é\xe9\tx\r\n", "é\xe9\tx\r\n", "é\xe9\tx\r\n"},
		{"\x1b[01;31m\x1b[Kerror\x1b[m", "error", "\x1b[01;31merror\x1b[m"},
		{"\x1b[38;5;8mleft on", "left on", "\x1b[38;5;8mleft on\x1b[m"},
		{"\x1b[1;08mhidden \x1b]8;;https://example.org\alink\x1b]8;;\a", "hidden link", "hidden link"},
		{"\x1b]0;title\a\r\u009b\x9b\u202e", `\x1b]0;title\x07\x0d\u009b\x9b\u202e`, `\x1b]0;title\x07\x0d\u009b\x9b\u202e`},
	} {
		if plain, coloured := Escape(c.text), filtered(Colours, c.text); plain != c.plain || coloured != c.coloured {
			t.Errorf("%q gave %q and %q", c.text, plain, coloured)
		}
	}
}

func TestNoControlPassesHoweverTheWritesAreSplit(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom(strings.Split("\x1b|[|]|P|8;|31|m|K|2J|\a|\\|\r|\n|\x00|\x7f|\xc2|\x9b|\x90|\xe2\x80|\xae|é|a|\x1b[1m", "|")))
	allowed := regexp.MustCompile(`\x1b\[[0-9;]*m|\r?\n`)
	rapid.Check(t, func(t *rapid.T) {
		writes := pieces.Draw(t, "writes")
		whole := strings.Join(writes, "")
		got := filtered(Colours, writes...)
		if got != filtered(Colours, whole) {
			t.Fatalf("in pieces %q, but whole %q", got, filtered(Colours, whole))
		}
		for _, text := range []string{allowed.ReplaceAllString(got, " "), strings.NewReplacer("\r\n", " ", "\n", " ").Replace(Escape(whole))} {
			for i, c := range text {
				if isControl(c) || c == utf8.RuneError && text[i] < 0xa0 {
					t.Fatalf("%q holds a control", text)
				}
			}
		}
		encoded, _ := json.Marshal(whole)
		var want, back string
		if json.Unmarshal(encoded, &want) != nil || json.Unmarshal([]byte(filtered(JSON, string(encoded))), &back) != nil || back != want {
			t.Fatalf("%s came back as %q", encoded, back)
		}
	})
}
