package secret

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// commonWords protect nothing, and stand in too many commands to be masked.
var commonWords = wordSet(`on off yes no true false none null nil auto all any enabled disabled required optional default unset undefined
	release debug nightly stable latest production development staging testing test dev local global experimental minimal
	relwithdebinfo minsizerel static shared native generic standard system bundled internal external public private protected
	include source library build target output install config version example sample dummy unknown linux windows darwin ubuntu
	python pytorch postgres openssl keyring basic bearer option options value user username pass password secret token key`)

// ordinary reports whether a value is no secret, although its name is like one's.
func ordinary(name, value string, l level) bool {
	switch {
	case value == "" || commonWords[strings.ToLower(value)] || strings.EqualFold(name, value) || isPlaceholder(value):
		return true
	case len(value) <= 3 && isNumber(value):
		return true
	case l == certain:
		return strings.HasPrefix(strings.TrimLeft(value, ".~"), "/") && isPhrase(value)
	case l == likely:
		isPath := strings.Contains(value, "/") || strings.Contains(value, "::") || strings.LastIndexByte(value, '.') > max(0, len(value)-6)
		return isPath && isPhrase(value) || len(value) <= 8 && (isNumber(value) || isWord(value))
	}
	return isPhrase(value)
}

var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^(\\$+[{(].*|`.*|\\$+[0-9@*]?|%\\w+%|%[sv]|@\\w+@|<[\\w -]*>|\\{+[\\w. ]*\\}+|\\*+|[xX]+|\\.+)$")
})

// isPlaceholder knows what only stands for a value: a variable, a substitution or a mask.
func isPlaceholder(value string) bool {
	if name := strings.TrimLeft(value, "$"); name != value && identifier(name) == name && (isPhrase(name) || name == strings.ToUpper(name)) {
		return true
	}
	return strings.Contains(value, markStart) || strings.IndexByte("$`%@<{*xX.", value[0]) >= 0 && placeholder().MatchString(value)
}

// isPhrase reports whether text is made of words and small numbers, as
// linux-x86_64 and at::DispatchKey::CPU are, and a generated secret is not.
func isPhrase(text string) bool {
	for piece := range strings.FieldsFuncSeq(text, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		letters := strings.TrimRight(piece, "0123456789")
		switch digits := len(piece) - len(letters); {
		case len(piece) <= 3, len(piece) <= 10 && isNumber(piece):
		case digits > 0 && (digits > 3 || len(letters) > 5) && !commonWords[letters], !isWord(letters):
			return false
		}
	}
	return true
}

func isNumber(text string) bool {
	if digits, hexadecimal := strings.CutPrefix(text, "0x"); hexadecimal {
		return strings.Trim(digits, "0123456789abcdefABCDEF") == ""
	}
	return strings.Trim(text, "0123456789") == ""
}

// isWord accepts letters that can be pronounced, in one case or in camel case.
func isWord(text string) bool {
	const maxConsonants, maxLength = 5, 15
	consonants, length := 0, 0
	for i := range len(text) {
		c := text[i]
		if !isLetter(c) {
			return false
		}
		if i > 0 && c < 'a' && text[i-1] >= 'a' {
			if length < 3 && length != i {
				return false
			}
			consonants, length = 0, 0
		}
		if consonants++; strings.IndexByte("aeiouy", c|0x20) >= 0 {
			consonants = 0
		}
		if length++; consonants > maxConsonants || length > maxLength {
			return false
		}
	}
	return true
}
