// Package depfile reads what compilers report about the files that they used:
// Makefile fragments, and the /showIncludes lines of MSVC.
package depfile

import (
	"errors"
	"strings"
)

// File is the content of a depfile. Paths are unescaped but otherwise as the
// compiler wrote them, each once, in order of appearance.
type File struct {
	Targets []string
	Inputs  []string
}

// The ways in which a depfile can be wrong.
var (
	ErrNoColon        = errors.New("expected ':' in depfile")
	ErrInputHasInputs = errors.New("inputs may not also have inputs")
)

// Parse reads the part of Makefile syntax that compilers write, as ninja does.
// An input that is repeated as a target without inputs, as under -MP, is not a
// target. An empty depfile is valid. The result does not refer to data.
func Parse(data []byte) (File, error) {
	const (
		asTarget = 1 << iota
		asInput
	)
	var (
		file       File
		seen       = make(map[string]uint8, len(data)/64)
		sawColon   bool
		afterColon bool // in the current rule
		inputsRule bool // the current rule's target is an earlier input
	)
	for rest := string(data); rest != ""; {
		var name string
		var endsRule bool
		name, endsRule, rest = nextWord(rest)
		isInput := afterColon
		if trimmed, ok := strings.CutSuffix(name, ":"); ok {
			name, afterColon, sawColon = trimmed, true, true
		}
		if name != "" {
			switch roles := seen[name]; {
			case roles&asInput != 0:
				inputsRule = inputsRule || !isInput
			case isInput && inputsRule:
				return File{}, ErrInputHasInputs
			case isInput:
				seen[name] = roles | asInput
				file.Inputs = append(file.Inputs, name)
			case roles == 0:
				seen[name] = asTarget
				file.Targets = append(file.Targets, name)
			}
		}
		if endsRule {
			afterColon, inputsRule = false, false
		}
	}
	if !sawColon && len(seen) > 0 {
		return File{}, ErrNoColon
	}
	return file, nil
}

// nextWord takes a word, which may be empty, and the separator after it.
func nextWord(text string) (word string, endsRule bool, rest string) {
	// Most words have no escapes, and are returned as a piece of text.
	var unescaped []byte
	for {
		plain := 0
		for plain < len(text) && isPlain(text[plain]) {
			plain++
		}
		word, text = text[:plain], text[plain:]
		piece, size, endsWord := unescape(text)
		if unescaped != nil || piece != "" {
			unescaped = append(append(unescaped, word...), piece...)
		}
		if endsWord {
			if unescaped != nil {
				word = string(unescaped)
			}
			separator := text[:size]
			continuation := separator == "\\\n" || separator == "\\\r\n"
			return word, strings.HasSuffix(separator, "\n") && !continuation, text[size:]
		}
		text = text[size:]
	}
}

// unescape reads the escape or separator that text starts with. It returns what
// that adds to the word, and how many bytes it covers.
func unescape(text string) (piece string, size int, endsWord bool) {
	after := strings.TrimLeft(text, `\`)
	slashes := len(text) - len(after)
	switch {
	case text == "":
		return "", 0, true
	case strings.HasPrefix(text, "$$"):
		return "$", 2, false
	case strings.HasPrefix(text, "\r\n"), strings.HasPrefix(text, "\\\n"):
		return "", 2, true
	case strings.HasPrefix(text, "\\\r\n"):
		return "", 3, true
	case slashes == 0:
		return "", 1, true
	case after == "" || after[0] == 0 || after[0] == '\r' || after[0] == '\n':
		if slashes == 1 {
			return "", 1, true
		}
		return text[:slashes], slashes, false
	case after[0] == ' ' && slashes%2 == 0:
		return text[:slashes], slashes + 1, true
	case after[0] == ' ':
		return text[slashes/2+1 : slashes+1], slashes + 1, false
	case after[0] == ':' && (len(after) == 1 || strings.IndexByte("\x00 \t\r\n", after[1]) >= 0):
		// A target that ends in a backslash, rather than an escaped colon.
		return text[:slashes+1], min(slashes+2, len(text)), true
	case after[0] == ':' || after[0] == '#':
		return text[1 : slashes+1], slashes + 1, false
	default:
		return text[:slashes+1], slashes + 1, false
	}
}

func isPlain(c byte) bool { return c > ' ' && !special[c] }

var special = [256]bool{
	'#': true, '$': true, '*': true, ';': true, '<': true, '>': true,
	'\\': true, '^': true, '`': true, '|': true, 0x7f: true,
}
