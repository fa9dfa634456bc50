package action

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func split(o *Output) [2]string {
	var stdout, stderr bytes.Buffer
	_ = o.Split(&stdout, &stderr)
	return [2]string{stdout.String(), stderr.String()}
}

func TestStreamsStayApartThroughAJoin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want [2]string
		joined := new(Output)
		for range rapid.IntRange(1, 3).Draw(t, "parts") {
			part := new(Output)
			for _, text := range rapid.SliceOf(rapid.StringN(0, 4, -1)).Draw(t, "writes") {
				if rapid.Bool().Draw(t, "on stdout") {
					want[0] += text
					_, _ = part.Stdout().Write([]byte(text))
				} else {
					want[1] += text
					_, _ = part.Write([]byte(text))
				}
			}
			_, _ = part.WriteTo(joined)
		}
		if got := split(joined); got != want {
			t.Fatalf("the streams are %q, want %q", got, want)
		}
	})
}

func TestRewrittenLinesKeepTheirStreams(t *testing.T) {
	o := new(Output)
	_, _ = o.Stdout().Write([]byte("a.c\nincluding a.h\n"))
	_, _ = o.Write([]byte("warning\n"))
	if got := split(o.Rewritten([]byte("a.c\nwarning\n"))); got != [2]string{"a.c\n", "warning\n"} {
		t.Errorf("the streams are %q", got)
	}
}
