package progress

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/saggar-build/saggar/toolchain/plaintext"
)

const escape = '\x1b'

// escapeStripper drops exactly what ninja does, which is more than
// plaintext.Uncoloured: ESC [ and all up to the next letter, and any other ESC.
// A sequence may be split between writes.
type escapeStripper struct {
	w                       io.Writer
	afterEscape, inSequence bool
}

func (s *escapeStripper) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		switch c := rest[0]; {
		case s.inSequence:
			s.inSequence, rest = c|0x20 < 'a' || c|0x20 > 'z', rest[1:]
		case s.afterEscape && c == '[':
			s.afterEscape, s.inSequence, rest = false, true, rest[1:]
		default:
			var plain []byte
			plain, rest, s.afterEscape = bytes.Cut(rest, []byte{escape})
			if _, err := s.w.Write(plain); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

// elide shortens a line to width characters by putting "..." for its middle.
// Colour sequences take no room, and all are kept.
func elide(line string, width int) string {
	visible := 0
	for rest := line; rest != ""; {
		size, isColor := nextUnit(rest)
		if rest = rest[size:]; !isColor {
			visible++
		}
	}
	if visible <= width {
		return line
	}
	ellipsis := "..."[:min(width, 3)]
	gapStart := (width - len(ellipsis)) / 2
	gapEnd := visible - (width - len(ellipsis) - gapStart)
	var short strings.Builder
	for position := 0; line != ""; {
		if position == gapStart {
			short.WriteString(ellipsis)
			ellipsis = ""
		}
		size, isColor := nextUnit(line)
		if isColor || position < gapStart || position >= gapEnd {
			short.WriteString(line[:size])
		}
		if line = line[size:]; !isColor {
			position++
		}
	}
	return short.String()
}

// nextUnit measures the colour sequence or the character that text starts with.
func nextUnit(text string) (size int, isColor bool) {
	if e := plaintext.ParseEscape(text); e.Is(plaintext.Colour) {
		return e.Size, true
	}
	_, size = utf8.DecodeRuneInString(text)
	return size, false
}
