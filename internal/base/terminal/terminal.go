// Package terminal keeps recorded text from driving a terminal. A control is
// shown as an escape such as \x1b, which leaves the rest of its sequence as text.
package terminal

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/saggar-build/saggar/toolchain/plaintext"
)

// Mode is what a Writer does with the text.
type Mode int

const (
	// Plain drops colours.
	Plain Mode = iota
	// Colours keeps them.
	Colours
	// JSON spells controls as JSON does, so the document means the same.
	JSON
)

const escape = 0x1b

// maxSequence is the longest sequence that is waited for.
const maxSequence = 2048

// maxColour is the most bytes that a colour's parameters may have.
const maxColour = 64

// isDecoration accepts what compilers add to their messages: a colour, the
// erasure that follows one, and either end of a hyperlink.
func isDecoration(e plaintext.Escape) bool {
	return e.Is(plaintext.Colour) && len(e.Parameters) <= maxColour ||
		e.Is(plaintext.EraseLine) && (e.Parameters == "" || e.Parameters == "0") ||
		e.Command == plaintext.Hyperlink && !strings.ContainsFunc(e.Parameters, func(c rune) bool { return c < ' ' || c > '~' })
}

// Writer passes on text, line ends and tabs, and no other control.
type Writer struct {
	to   io.Writer
	mode Mode
	// pending may be the start of a character or a sequence.
	pending, out []byte
	coloured     bool
}

// NewWriter returns a Writer, which must be closed.
func NewWriter(to io.Writer, mode Mode) *Writer { return &Writer{to: to, mode: mode} }

func (w *Writer) Write(data []byte) (int, error) {
	w.pending = append(w.pending, data...)
	return len(data), w.flush(false)
}

// Close writes what is pending, and ends a colour that the text left on.
func (w *Writer) Close() error { return w.flush(true) }

func (w *Writer) flush(final bool) error {
	text := w.pending
	for w.out = w.out[:0]; len(text) > 0; {
		if !final && (!utf8.FullRune(text) || string(text) == "\r" || text[0] == escape && len(text) < maxSequence && bytes.IndexByte(text, '\n') < 0) {
			break
		}
		text = text[w.take(text):]
	}
	w.pending = append(w.pending[:0], text...)
	if final && w.coloured {
		w.out, w.coloured = append(w.out, "\x1b[m"...), false
	}
	_, err := w.to.Write(w.out)
	return err
}

// take moves one character or decoration to out, and returns its size.
func (w *Writer) take(text []byte) int {
	if text[0] == escape {
		if e := plaintext.ParseEscape(string(text[:min(len(text), maxSequence)])); isDecoration(e) {
			if e.Is(plaintext.Colour) && w.mode == Colours && !conceals(e.Parameters) {
				w.out, w.coloured = append(w.out, text[:e.Size]...), strings.Trim(e.Parameters, "0;") != ""
			}
			return e.Size
		}
	}
	c, size := utf8.DecodeRune(text)
	if c == utf8.RuneError && size == 1 {
		// A terminal that is not in UTF-8 takes a byte for a character.
		c = rune(text[0])
	}
	switch {
	case c == '\n', c == '\t', bytes.HasPrefix(text, []byte("\r\n")), !isControl(c):
		w.out = append(w.out, text[:size]...)
	case size > 1 || w.mode == JSON:
		w.out = fmt.Appendf(w.out, `\u%04x`, c)
	default:
		w.out = fmt.Appendf(w.out, `\x%02x`, c)
	}
	return size
}

// isControl counts those that reorder a line.
func isControl(c rune) bool {
	return unicode.IsControl(c) || c > 0x2000 && unicode.Is(unicode.Bidi_Control, c)
}

// conceals reports whether a colour's parameters hide text, or change the font.
func conceals(colour string) bool {
	parameters := strings.Split(colour, ";")
	for i := 0; i < len(parameters); i++ {
		switch strings.TrimLeft(parameters[i], "0") {
		case "8", "11", "12":
			return true
		case "38", "48":
			// A palette's number, or red, green and blue, follow.
			if i += 2; i <= len(parameters) && parameters[i-1] == "2" {
				i += 2
			}
		}
	}
	return false
}

// Escape returns text as a Plain Writer would print it.
func Escape(text string) string {
	var out strings.Builder
	w := Writer{to: &out, pending: []byte(text)}
	_ = w.Close()
	return out.String()
}
