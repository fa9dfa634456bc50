package nvcc

import (
	"fmt"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// nvcc reads text three ways. It splits an options file into arguments, splits
// an argument's value at commas, and pastes the pieces into shell commands.

// dialect is how nvcc and its shell read text on one system.
type dialect struct {
	// windows makes a backslash an ordinary character, except before " or a comma.
	windows bool
}

func (d dialect) escapes(text string, i int) bool {
	return text[i] == '\\' && i+1 < len(text) && (!d.windows || text[i+1] == '"' || text[i+1] == ',')
}

// split cuts text at each separator that is neither escaped nor between double
// quotes. The pieces lose their escapes, and their quotes unless keepQuotes.
func (d dialect) split(text, separators string, keepQuotes bool) []string {
	var pieces []string
	var piece []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case d.escapes(text, i):
			i++
			piece = append(piece, text[i])
		case c == '"':
			if quoted = !quoted; keepQuotes {
				piece = append(piece, c)
			}
		case quoted || strings.IndexByte(separators, c) < 0:
			piece = append(piece, c)
		case len(piece) > 0:
			pieces, piece = append(pieces, string(piece)), piece[:0]
		}
	}
	if len(piece) > 0 {
		pieces = append(pieces, string(piece))
	}
	return pieces
}

// optionsFile returns the arguments in an options file.
func (d dialect) optionsFile(text string) []string { return d.split(text, " \t\r\n", false) }

// list returns the items of a list. They keep their quotes, which a macro's
// value and the shell both need.
func (d dialect) list(value string) []string { return d.split(value, ",", true) }

// shellWords returns the words that the shell makes of text that nvcc pastes
// into a command. It fails if the shell would do more than remove quotes.
func (d dialect) shellWords(text string) ([]string, error) {
	if d.windows {
		return d.optionsFile(text), nil
	}
	var words []string
	var word []byte
	var quote byte
	begun := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			word = append(word, c)
		case d.escapes(text, i) && (quote == 0 || strings.IndexByte("\"\\$`", text[i+1]) >= 0):
			i++
			word = append(word, text[i])
		case c == '$' && !isOrigin(text[i:]), c == '`',
			quote == 0 && (strings.IndexByte(";&|<>()*?[\n", c) >= 0 || !begun && (c == '~' || c == '#')):
			return nil, fmt.Errorf("nvcc's shell would expand %s", text)
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t'):
			if begun {
				words, word, begun = append(words, string(word)), word[:0], false
			}
			continue
		default:
			word = append(word, c)
		}
		begun = true
	}
	if quote != 0 {
		return nil, fmt.Errorf("a quote is not closed in %s", text)
	}
	if begun {
		words = append(words, string(word))
	}
	return words, nil
}

// originVariable is the one variable that the shell may expand. Run paths name
// it, and whether it gets through depends on layers of quoting that few get
// right. It is keyed, so either outcome is the same each time.
const originVariable = "ORIGIN"

func isOrigin(text string) bool {
	rest, ok := strings.CutPrefix(text, "$"+originVariable)
	return ok && (rest == "" || strings.IndexByte(`/:"' `, rest[0]) >= 0)
}

// item writes a list item that nvcc takes as the one path or word text. It
// fails for the characters that its layers of quoting do not all survive.
func (d dialect) item(text string) (string, error) {
	escapes := strings.Contains(text, `\`) && (!d.windows || strings.Contains(text+",", `\,`))
	switch {
	case escapes || strings.ContainsAny(text, "\"`\n") || strings.Contains(text, "$") && !isOrigin(text):
		return "", fmt.Errorf("nvcc cannot pass on %s unchanged", text)
	// The scratch folder's name may have any of them.
	case strings.ContainsAny(text, " \t,';&|<>()*?[#~") || strings.Contains(text, driver.Scratch):
		return `"` + text + `"`, nil
	}
	return text, nil
}

// pass writes an option such as -Xcompiler that hands words to a sub-program.
func (d dialect) pass(option string, words ...string) ([]string, error) {
	items := make([]string, len(words))
	for i, word := range words {
		var err error
		if items[i], err = d.item(word); err != nil {
			return nil, err
		}
	}
	return []string{option, strings.Join(items, ",")}, nil
}

// define writes a macro definition so that the preprocessor gets it unchanged.
func (d dialect) define(definition string) string {
	escapes := []string{`,`, `\,`, `"`, `\"`}
	if !d.windows {
		// These are escaped once for nvcc, and once for its shell.
		escapes = append(escapes, `\`, `\\\\`, `$`, `\\$`, "`", "\\\\`")
	}
	return "-D" + strings.NewReplacer(escapes...).Replace(definition)
}
