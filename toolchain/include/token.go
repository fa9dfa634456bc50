package include

import "bytes"

func isWord(c byte) bool {
	return c|0x20-'a' < 26 || c-'0' < 10 || c == '_' || c >= 0x80
}

func (l *lexer) skip(prefix string) bool {
	ok := len(l.text)-l.at >= len(prefix) && string(l.text[l.at:l.at+len(prefix)]) == prefix
	if ok {
		l.at += len(prefix)
	}
	return ok
}

func (l *lexer) restOfLine() []byte {
	line, _, _ := bytes.Cut(l.text[l.at:], []byte("\n"))
	return line
}

// skipSpace passes blanks and comments, but not the end of the line.
func (l *lexer) skipSpace() {
	for l.at < len(l.text) {
		switch c := l.text[l.at]; {
		case c == ' ' || c == '\t' || c == '\f' || c == '\v':
			l.at++
		case c != '/':
			return
		case l.skip("//"):
			l.at += len(l.restOfLine())
		case l.skip("/*"):
			// Without an end it is no comment, but perhaps a pattern in one
			// of the assembler's.
			if end := bytes.Index(l.text[l.at:], []byte("*/")); end >= 0 {
				l.at += end + len("*/")
			}
		default:
			return
		}
	}
}

// word reads an identifier, or a number with its digit separators.
func (l *lexer) word() []byte {
	text, start := l.text, l.at
	end := start
	for end < len(text) && (isWord(text[end]) || text[end] == '\'' && text[start]-'0' < 10) {
		end++
	}
	l.at = end
	return text[start:end]
}

// quoted reads a literal and returns its content. One that is not closed ends
// with its line.
func (l *lexer) quoted(quote byte) []byte {
	start := l.at + 1
	end := start
	for end < len(l.text) && l.text[end] != quote && l.text[end] != '\n' {
		if l.text[end] == '\\' {
			end++
		}
		end++
	}
	end = min(end, len(l.text))
	l.at = end
	if end < len(l.text) && l.text[end] == quote {
		l.at++
	}
	return l.text[start:end]
}

// rawString reads what follows the R of a raw string, if that is what it is.
func (l *lexer) rawString() {
	const maxDelimiter = 16
	rest, ok := bytes.CutPrefix(l.text[l.at:], []byte(`"`))
	open := bytes.IndexByte(rest[:min(len(rest), maxDelimiter+1)], '(')
	if !ok || open < 0 || bytes.ContainsAny(rest[:open], "\" \n") {
		return
	}
	closing := ")" + string(rest[:open]) + `"`
	if end := bytes.Index(rest, []byte(closing)); end >= 0 {
		l.stringLiteral(rest[open+1 : end])
		l.at += 1 + end + len(closing)
	}
}

// headerName reads <name> or "name", and otherwise nothing.
func (l *lexer) headerName() (directive, bool) {
	if l.at == len(l.text) || l.text[l.at] != '<' && l.text[l.at] != '"' {
		return directive{}, false
	}
	line := l.restOfLine()
	quoted, closing := line[0] == '"', byte('>')
	if quoted {
		closing = '"'
	}
	length := bytes.IndexByte(line[1:], closing)
	if length <= 0 {
		return directive{}, false
	}
	l.at += length + 2
	return directive{name: string(line[1 : 1+length]), quoted: quoted}, true
}
