package progress

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestElide(t *testing.T) {
	for _, c := range []struct {
		line  string
		width int
		want  string
	}{
		{"0123456789", 10, "0123456789"},
		{"0123456789", 8, "01...789"},
		{"0123456789", 2, ".."},
		{"éééééééé", 6, "é...éé"},
		{"\x1b[1m0123\x1b[0m", 4, "\x1b[1m0123\x1b[0m"},
		{"0123\x1b[1;31m456789\x1b[0m", 7, "01...\x1b[1;31m89\x1b[0m"},
	} {
		if got := elide(c.line, c.width); got != c.want {
			t.Errorf("%q in %d: got %q, want %q", c.line, c.width, got, c.want)
		}
	}
}

func TestStrippingDoesNotDependOnChunks(t *testing.T) {
	const colored, plain = "a\x1b[1;31mb\x1b[K\x1bc\x1b\x1b[0m[d\x1b[3", "abc[d"
	rapid.Check(t, func(t *rapid.T) {
		var got strings.Builder
		stripper := &escapeStripper{w: &got}
		for rest := colored; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "chunk")
			_, _ = stripper.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		if got.String() != plain {
			t.Fatalf("got %q", got.String())
		}
	})
}
