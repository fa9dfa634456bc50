//go:build unix

package replay

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMoverText(t *testing.T) {
	var m Mover
	m.Set("/tmp", true)
	m.Set("/tmp/my tools", false)
	for text, want := range map[string]string{
		"/tmp":                         "R/tmp",
		"-I/tmp/a b":                   "-IR/tmp/a b",
		"-isystem/tmp/tmp":             "-isystemR/tmp/tmp",
		"-Wl,-rpath,/tmp/a:/tmp/b":     "-Wl,-rpath,R/tmp/a:R/tmp/b",
		"-ffile-prefix-map=/tmp/a=/s":  "-ffile-prefix-map=R/tmp/a=/s",
		"cd '/tmp/a' && x >/tmp/log":   "cd 'R/tmp/a' && x >R/tmp/log",
		"@/tmp/a.rsp":                  "@R/tmp/a.rsp",
		"/tmp/my tools/bin /tmp/my":    "/tmp/my tools/bin R/tmp/my",
		"-Isrc/tmp a/tmp /tmpfs //tmp": "-Isrc/tmp a/tmp /tmpfs //tmp",
	} {
		if got := m.Text(text, "R"); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestLinkTargetStaysBelowTheRoot(t *testing.T) {
	for target, want := range map[string]string{"c": "c", "/a/d": "../d", "../../../../etc": "../../etc", "/": "../.."} {
		if got := LinkTarget("/a/b/link", target); got != want {
			t.Errorf("%q became %q, want %q", target, got, want)
		}
	}
}

// pieces is written in several calls.
type pieces []string

func (p pieces) WriteTo(w io.Writer) (int64, error) {
	for _, piece := range p {
		_, _ = io.WriteString(w, piece)
	}
	return 0, nil
}

func TestStripRootFindsARootThatIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := rootFS{root: "/root-1", mover: new(Mover)}
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{w.root, "/a.c", "/root ", "\n"})).Draw(t, "words"), "")
		var split pieces
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "length")
			split, rest = append(split, rest[:n]), rest[n:]
		}
		var got bytes.Buffer
		if err := w.stripRoot(&got, split); err != nil || got.String() != strings.ReplaceAll(text, w.root, "") {
			t.Fatalf("%q became %q, %v", split, got.String(), err)
		}
	})
}
