package include

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// ClockMacros returns the macros whose value is a date or a time.
func ClockMacros() []string { return []string{"__DATE__", "__TIME__", "__TIMESTAMP__"} }

// ClockUse is a mention of one of the ClockMacros.
type ClockUse struct {
	Macro string
	// File is empty for the command line.
	File string
}

// isClockPiece reports whether a word is one of the ClockMacros, or a part of one.
func isClockPiece(word []byte) bool {
	return word[0] <= '_' && strings.Contains("__DATE__ __TIME__ __TIMESTAMP__", string(word))
}

// withDefines puts a compile's NAME=value definitions before its files.
func (s Sources) withDefines(defines []string) []sourceFile {
	return append([]sourceFile{{source: scanDefines(defines)}}, s.files...)
}

// Clock lists the first mention of each time macro, outside comments and
// strings, in the files and in a compile's NAME=value definitions. A compile can
// expand one that is never mentioned: see ClockError.
func (s Sources) Clock(defines []string) []ClockUse {
	var uses []ClockUse
	for _, file := range s.withDefines(defines) {
		for _, word := range file.clock {
			if slices.Contains(ClockMacros(), word) && !slices.ContainsFunc(uses, func(use ClockUse) bool { return use.Macro == word }) {
				uses = append(uses, ClockUse{word, file.name})
			}
		}
	}
	return uses
}

// ClockError is for a compile whose output ShowsTime. It says which macro may have
// put it there, and is nil if none is mentioned or could be pasted together.
func (s Sources) ClockError(defines []string) error {
	if uses := s.Clock(defines); len(uses) > 0 {
		return errors.New("it depends on the time, through " + uses[0].Macro + " in " + cmp.Or(uses[0].File, "the command"))
	}
	words := newPieces()
	for _, file := range s.withDefines(defines) {
		for _, word := range file.clock {
			words[word] = true
		}
	}
	if slices.ContainsFunc(ClockMacros(), words.paste) {
		return errors.New("it holds a date or a time, which a pasted macro may have put there")
	}
	return nil
}

var timePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(\w{3} \w{3} [ \d]\d )?\d\d:\d\d:\d\d|"[A-Z][a-z]{2} [ \d]\d \d{4}`)
})

// ShowsTime reports whether preprocessed text has a string that looks like the value
// of a time macro. It serves compilers that do not let those be redefined.
func ShowsTime(text []byte) bool { return timePattern().Match(text) }

// pieces are the words that ## has to work with.
type pieces map[string]bool

// newPieces has what compilers' own macros can add: __USER_LABEL_PREFIX__, and
// the suffixes of __INT64_C and its kin.
func newPieces() pieces { return pieces{"_": true, "L": true, "U": true} }

// paste reports whether two or more of the pieces make up a name.
func (p pieces) paste(name string) bool {
	ends := make([]bool, len(name)+1)
	for from := range len(name) {
		for to := from + 1; to <= len(name) && (from == 0 || ends[from]); to++ {
			ends[to] = ends[to] || to-from < len(name) && p[name[from:to]]
		}
	}
	return ends[len(name)]
}
