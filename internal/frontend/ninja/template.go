package ninja

import "strings"

// A template is a path or a value before its variables are expanded.
type template []piece

// A piece is literal text, or the name of a variable.
type piece struct {
	text       string
	isVariable bool
}

// forget lets the lexer reuse the memory of the templates that it has read.
func (l *lexer) forget() { l.pieces = l.pieces[:0] }

func (l *lexer) literal(start, end int) {
	if start < end {
		l.pieces = append(l.pieces, piece{text: l.text[start:end]})
	}
}

// value reads to the end of the line, and past it.
func (l *lexer) value() template {
	first := len(l.pieces)
	// Values are most of a manifest, so each line is searched with IndexByte.
	for stop := -1; l.err == nil; {
		if stop < l.pos {
			stop = indexOrEnd(l.text, l.pos, '\n')
			stop = indexOrEnd(l.text[:stop], l.pos, '\r')
		}
		end := indexOrEnd(l.text[:stop], l.pos, '$')
		l.literal(l.pos, end)
		l.pos = end
		if end == stop {
			l.pos += l.endOfTemplate()
			break
		}
		l.escape()
	}
	return l.pieces[first:]
}

func indexOrEnd(text string, from int, c byte) int {
	if i := strings.IndexByte(text[from:], c); i >= 0 {
		return from + i
	}
	return len(text)
}

var endsPathText = [256]bool{' ': true, ':': true, '|': true, '$': true, '\r': true, '\n': true}

// path reads a path and the blanks after it. It is empty at the end of a list.
func (l *lexer) path() template {
	first := len(l.pieces)
	for l.err == nil {
		text, end := l.text, l.pos
		for end < len(text) && !endsPathText[text[end]] {
			end++
		}
		l.literal(l.pos, end)
		l.pos = end
		if l.at(end) != '$' {
			l.endOfTemplate()
			l.skipBlanks()
			return l.pieces[first:]
		}
		l.escape()
	}
	return nil
}

// paths appends to list each path up to the next sign or line ending.
func (l *lexer) paths(list []template) []template {
	for path := l.path(); len(path) > 0; path = l.path() {
		list = append(list, path)
	}
	return list
}

// pathsAfter is paths for a list that is there only if a sign introduces it.
func (l *lexer) pathsAfter(sign token, list []template) []template {
	if l.accept(sign) {
		return l.paths(list)
	}
	return list
}

// endOfTemplate checks what stopped a template. If that is a line ending, it
// returns its length.
func (l *lexer) endOfTemplate() int {
	l.mark = l.pos
	size := l.newlineAt(l.pos)
	if l.pos == len(l.text) {
		l.fail("unexpected EOF")
	} else if l.text[l.pos] == '\r' && size == 0 {
		l.unexpected(tokenError)
	}
	return size
}

// escape reads a dollar sign and what belongs to it.
func (l *lexer) escape() {
	start := l.pos + 1
	variable := func(from, to, next int) {
		l.pieces, l.pos = append(l.pieces, piece{l.text[from:to], true}), next
	}
	switch c := l.at(start); {
	case c == '$' || c == ' ' || c == ':':
		l.literal(start, start+1)
		l.pos = start + 1
		return
	case l.newlineAt(start) > 0:
		l.pos = l.afterSpaces(start + l.newlineAt(start))
		return
	case c == '^' && l.newlineEscape:
		l.pieces, l.pos = append(l.pieces, piece{text: "\n"}), start+1
		return
	case c == '^':
		l.fail("using $^ escape requires specifying 'ninja_required_version' with version greater or equal 1.14")
		return
	case c == '{':
		if end := l.afterName(start+1, true); end > start+1 && l.at(end) == '}' {
			variable(start+1, end, end+1)
			return
		}
	default:
		if end := l.afterName(start, false); end > start {
			variable(start, end, end)
			return
		}
	}
	l.mark = l.pos
	l.fail("bad $-escape (literal $ must be written as $$)")
}
