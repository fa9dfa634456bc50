package plaintext

import "strings"

// Escape is an ANSI escape sequence of a kind that compilers print: a control
// sequence, such as a colour, or either end of a hyperlink.
type Escape struct {
	// Size is the length in bytes, or 0 if there is no sequence.
	Size int
	// Command is the letter that ends a control sequence, or Hyperlink.
	Command byte
	// Parameters are a control sequence's numbers, or a hyperlink's target.
	Parameters string
}

// The values of Escape.Command that compilers use.
const (
	Colour    = 'm'
	EraseLine = 'K'
	Hyperlink = '8'
)

// ParseEscape reads the sequence that text starts with, if it is complete.
func ParseEscape(text string) Escape {
	if body, ok := strings.CutPrefix(text, "\x1b["); ok {
		rest := strings.TrimLeft(body, "0123456789;?")
		if rest != "" && 'a' <= rest[0]|0x20 && rest[0]|0x20 <= 'z' {
			return Escape{len(text) - len(rest) + 1, rest[0], body[:len(body)-len(rest)]}
		}
	} else if body, ok := strings.CutPrefix(text, "\x1b]8;"); ok {
		end := strings.IndexAny(body, "\a\x1b")
		for _, terminator := range []string{"\a", "\x1b\\"} {
			if end >= 0 && strings.HasPrefix(body[end:], terminator) {
				return Escape{len(text) - len(body) + end + len(terminator), Hyperlink, body[:end]}
			}
		}
	}
	return Escape{}
}

// Is reports whether e is a control sequence with that command. One with a ? is
// not, since each terminal gives it its own meaning.
func (e Escape) Is(command byte) bool {
	return e.Command == command && !strings.Contains(e.Parameters, "?")
}

// Uncoloured returns what a tool printed, without the colours and links that it
// meant for a terminal.
func Uncoloured(output string) string {
	var plain strings.Builder
	for {
		start := strings.IndexByte(output, '\x1b')
		if start < 0 {
			break
		}
		size := ParseEscape(output[start:]).Size
		if size == 0 {
			start++
		}
		plain.WriteString(output[:start])
		output = output[start+size:]
	}
	if plain.Len() == 0 {
		return output
	}
	return plain.String() + output
}
