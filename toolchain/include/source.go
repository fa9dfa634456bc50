// Package include works out what a C, C++ or assembly compile depended on
// beyond the headers that the compiler listed: the places where it looked in
// vain, the files that it only asked about or embedded, and the clock.
//
// Sources are scanned, not preprocessed. Every branch of a conditional counts,
// so an answer may name too much but not too little.
package include

import (
	"bytes"
	"slices"
)

// directive is the operand of an #include, or of something that searches alike.
type directive struct {
	name   string
	quoted bool
	// next marks #include_next, whose search starts somewhere in the middle.
	next bool
}

// source is what scanning one file found.
type source struct {
	includes []directive
	// computed is set if the file has an #include whose operand is a macro.
	computed bool
	// queries are the operands of __has_include, and queryMacros those that
	// are macros.
	queries     []directive
	queryMacros []string
	// names holds the macros that are defined as what could be a header name.
	names map[string][]directive
	// embeds are the operands of #embed, .incbin and .include.
	embeds       []embed
	unknownEmbed bool
	// clock holds the time macros that the file mentions.
	clock []string
}

type embed struct {
	name string
	// assembly is set for .include, whose file may name others.
	assembly bool
}

// lexer finds the few things of interest in C-like text.
type lexer struct {
	text []byte
	at   int
	source
	// directive is the name of the directive that the current line holds.
	directive string
	// parameters are those of the macro that the current line defines.
	parameters [][]byte
}

func scan(text []byte) *source {
	text = bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if splice := []byte("\\\n"); bytes.Contains(text, splice) {
		text = bytes.ReplaceAll(text, splice, nil)
	}
	l := lexer{text: text}
	l.run()
	found := l.source
	return &found
}

func (l *lexer) run() {
	var previous []byte
	lineStart, statementStart := true, true
	for l.skipSpace(); l.at < len(l.text); l.skipSpace() {
		c := l.text[l.at]
		var word []byte
		switch {
		case isWord(c):
			word = l.word()
			l.noteWord(word)
		case c == '\n':
			l.at++
			l.directive, l.parameters = "", nil
		case c == '"':
			l.stringLiteral(l.quoted('"'))
		case c == '\'':
			l.quoted('\'')
		case lineStart && (l.skip("#") || l.skip("%:")):
			l.readDirective()
		case c == '(' && l.directive != "":
			l.at++
			l.readQuery(previous)
		case c == '.' && (statementStart || l.directive == "define"):
			l.assemblerDirective(l.text[l.at:])
			l.at++
		default:
			l.at++
		}
		previous = word
		lineStart = c == '\n'
		statementStart = lineStart || c == ';' || c == ':'
	}
}

func (l *lexer) noteWord(word []byte) {
	switch string(word) {
	case "__DATE__", "__TIME__", "__TIMESTAMP__":
		if !slices.Contains(l.clock, string(word)) {
			l.clock = append(l.clock, string(word))
		}
	case "R", "LR", "uR", "UR", "u8R":
		l.rawString()
	}
}

func (l *lexer) readDirective() {
	l.skipSpace()
	l.directive = string(l.word())
	l.skipSpace()
	switch l.directive {
	case "include", "include_next", "import":
		operand, ok := l.headerName()
		operand.next = l.directive == "include_next"
		if ok {
			l.includes = append(l.includes, operand)
		}
		l.computed = l.computed || !ok
	case "embed":
		operand, ok := l.headerName()
		if ok {
			l.embeds = append(l.embeds, embed{name: operand.name})
		}
		l.unknownEmbed = l.unknownEmbed || !ok
	case "define":
		l.readDefinition()
	}
}

func (l *lexer) readDefinition() {
	name := l.word()
	if l.skip("(") {
		list, _, _ := bytes.Cut(l.restOfLine(), []byte(")"))
		l.at += len(list)
		l.parameters = bytes.FieldsFunc(list, func(r rune) bool { return r < 0x80 && !isWord(byte(r)) })
		l.parameters = append(l.parameters, []byte("__VA_ARGS__"))
		return
	}
	l.skipSpace()
	start := l.at
	if operand, ok := l.headerName(); ok {
		if l.names == nil {
			l.names = map[string][]directive{}
		}
		l.names[string(name)] = append(l.names[string(name)], operand)
	}
	l.at = start
}

// readQuery reads what follows an opening parenthesis in a directive. Projects
// wrap __has_include in macros of their own, so in a condition any header name
// in parentheses counts.
func (l *lexer) readQuery(function []byte) {
	lower := bytes.ToLower(function)
	asks := bytes.Contains(lower, []byte("has_include")) || bytes.Contains(lower, []byte("has_embed"))
	if !asks && l.directive != "if" && l.directive != "elif" {
		return
	}
	l.skipSpace()
	if operand, ok := l.headerName(); ok {
		// Only the wrapper's definition knows whether it means the next one.
		operand.next = !bytes.Equal(function, []byte("__has_include"))
		l.queries = append(l.queries, operand)
	} else if asks {
		word := l.word()
		isParameter := slices.ContainsFunc(l.parameters, func(p []byte) bool { return bytes.Equal(p, word) })
		if len(word) > 0 && !isParameter {
			l.queryMacros = append(l.queryMacros, string(word))
		}
	}
}

// stringLiteral looks for assembler directives in inline assembly.
func (l *lexer) stringLiteral(content []byte) {
	for at := 0; ; at++ {
		found := bytes.Index(content[at:], []byte(".inc"))
		if found < 0 {
			return
		}
		at += found
		afterEscape := at >= 2 && content[at-2] == '\\'
		if at == 0 || afterEscape || !isWord(content[at-1]) {
			l.assemblerDirective(content[at:])
		}
	}
}

// assemblerDirective notes the .incbin or .include that text may start with.
func (l *lexer) assemblerDirective(text []byte) {
	rest, assembly := bytes.CutPrefix(text, []byte(".include"))
	if !assembly {
		var binary bool
		if rest, binary = bytes.CutPrefix(text, []byte(".incbin")); !binary {
			return
		}
	}
	rest, _, _ = bytes.Cut(rest, []byte("\n"))
	operand := bytes.TrimLeft(rest, " \t")
	switch {
	case len(rest) > 0 && isWord(rest[0]), len(rest) == 0 && assembly:
		return
	case len(operand) > 0 && !isWord(operand[0]) && operand[0] != '"' && operand[0] != '\\' && operand[0] != '#':
		return // A member of a structure, as in ".include = 1".
	}
	for _, quote := range []string{`"`, `\"`} {
		if inside, ok := bytes.CutPrefix(operand, []byte(quote)); ok {
			name, _, closed := bytes.Cut(inside, []byte(quote))
			if closed && len(name) > 0 && !bytes.ContainsAny(name, `\%`) {
				l.embeds = append(l.embeds, embed{name: string(name), assembly: assembly})
				return
			}
		}
	}
	l.unknownEmbed = true
}
