package rules

import (
	"errors"
	"strings"

	"github.com/saggar-build/saggar/internal/shell"
)

// options reads a list such as copts, where each entry may be several words.
func (r *rule) options(name string) []string {
	var all []string
	for _, entry := range r.list(name) {
		all = append(all, r.words(name, entry)...)
	}
	return all
}

func (r *rule) words(attribute, entry string) []string {
	e := expander{rule: r, attribute: attribute, sources: []string{
		"srcs", "hdrs", "deps", "data", "additional_compiler_inputs", "additional_linker_inputs",
	}}
	words, err := tokenize(e.expand(entry))
	if err != nil {
		r.failf(attribute, "%q %w", entry, err)
	}
	return words
}

// tokenize splits text as a shell would, with quotes and backslashes but no
// expansions, so that $ORIGIN stays as it is.
func tokenize(text string) ([]string, error) {
	var words []string
	var word []byte
	var quote byte
	started := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote, started = c, true
		case quote == 0 && (c == ' ' || c == '\t'):
			if started {
				words, word, started = append(words, string(word)), word[:0], false
			}
		case c == '\\' && i+1 < len(text) && (quote == 0 || quote == '"' && (text[i+1] == '"' || text[i+1] == '\\')):
			i++
			word, started = append(word, text[i]), true
		default:
			word, started = append(word, c), true
		}
	}
	if quote != 0 {
		return nil, errors.New("has a quotation that does not end")
	}
	if started {
		words = append(words, string(word))
	}
	return words, nil
}

// joinWords writes words so that they mean themselves after the shell text before.
func joinWords(words []string, before string) string {
	plain := strings.Join(words, " ")
	quoted := shell.QuotePOSIX(words...)
	if quoted != plain {
		if _, err := tokenize(before); err != nil {
			return plain
		}
	}
	return quoted
}
