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

// skipBlank passes the ends of lines too, and reads the directives on the way.
func (l *lexer) skipBlank() {
	for l.skipSpace(); l.skip("\n"); l.skipSpace() {
		if l.skipSpace(); l.skip("#") || l.skip("%:") {
			l.readDirective()
		}
	}
}

// prefixLength is that of the string literal's prefix that starts here, or -1.
func (l *lexer) prefixLength() int {
	const longest = len("u8R")
	rest := l.text[l.at:]
	if len(rest) == 0 || bytes.IndexByte([]byte(`"RLuU`), rest[0]) < 0 {
		return -1
	}
	quote := bytes.IndexByte(rest[:min(len(rest), longest+1)], '"')
	switch string(bytes.TrimSuffix(rest[:max(quote, 0)], []byte("R"))) {
	case "", "L", "u", "U", "u8":
		return quote
	}
	return -1
}

func (l *lexer) atString() bool { return l.prefixLength() >= 0 }

// strings reads adjacent string literals, and returns what they stand for.
func (l *lexer) strings() (plain []byte) {
	for l.atString() {
		plain = l.literal(plain)
		l.skipBlank()
	}
	return plain
}

// literal reads one string literal, and appends what it stands for.
func (l *lexer) literal(plain []byte) []byte {
	const maxDelimiter = 16
	prefix := l.prefixLength()
	l.at += prefix
	rest := l.text[l.at+1:]
	open := bytes.IndexByte(rest[:min(len(rest), maxDelimiter+1)], '(')
	if prefix > 0 && l.text[l.at-1] == 'R' && open >= 0 && !bytes.ContainsAny(rest[:open], "\" \n") {
		closing := ")" + string(rest[:open]) + `"`
		if end := bytes.Index(rest, []byte(closing)); end >= 0 {
			l.at += 1 + end + len(closing)
			return append(plain, rest[open+1:end]...)
		}
	}
	return unescape(plain, l.quoted('"'))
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
