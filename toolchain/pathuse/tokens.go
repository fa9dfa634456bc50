package pathuse

import "iter"

// Tokens yields the words, literals and punctuation of preprocessed text, without
// its line markers and directives. Punctuation but for :: comes a byte at a time.
func Tokens(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		l := lexer{text: text}
		for t := l.next(); t.kind != end; t = l.next() {
			if t.kind != marker && t.kind != directive && !yield(t.text) {
				return
			}
		}
	}
}
