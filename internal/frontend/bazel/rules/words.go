package rules

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/shell"
)

// options reads a list such as copts, where each entry may be several words.
func (r *rule) options(name string) []string {
	var all []string
	for _, entry := range r.list(name) {
		if name != "linkopts" && r.feature("no_copts_tokenization", false) {
			all = append(all, r.optionExpander(name).expand(entry))
		} else {
			all = append(all, r.words(name, entry)...)
		}
	}
	return r.placeRepositories(all)
}

// externalPath matches a word that is a path in Bazel's folder for a repository,
// alone or as the value of an option other than one that defines a macro.
var externalPath = regexp.MustCompile(`^((?:-[^D/][^/]*?|/I)??(?:\./)?)external/([^/]+)`)

// placeRepositories respells such paths, since a local repository stays where it is.
func (a *Analysis) placeRepositories(words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if m := externalPath.FindStringSubmatch(word); m != nil {
			if dir, ok := a.workspace.RepositoryDir(m[2]); ok {
				words[i] = strings.TrimSuffix(m[1], "./") + dir + word[len(m[0]):]
			}
		}
	}
	return words
}

func (r *rule) optionExpander(attribute string) expander {
	return expander{rule: r, attribute: attribute, sources: []string{
		"srcs", "hdrs", "deps", "data", "additional_compiler_inputs", "additional_linker_inputs",
	}}
}

func (r *rule) words(attribute, entry string) []string {
	words, err := tokenize(r.optionExpander(attribute).expand(entry))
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
