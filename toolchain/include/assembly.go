package include

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

// assembly is the files that assembler text reads. Only .incbin and .include read
// any, and a directive is either spelled out or put together by substitution.
type assembly struct {
	files []embed
	// unknown is set if the text may read a file that it does not spell.
	unknown bool
}

// read scans text, comments included, since those differ between targets.
// template marks that of an asm statement, which the compiler substitutes into.
func (a *assembly) read(text []byte, template bool) {
	directives := []string{"incbin", "include", "macro", "altmacro", "irp", "irpc"}
	for at := 0; ; {
		dot := bytes.IndexByte(text[at:], '.')
		if dot < 0 {
			return
		}
		dot += at
		l := lexer{text: text, at: dot + 1}
		name := strings.ToLower(string(l.word()))
		at = l.at
		switch {
		case dot > 0 && isWord(text[dot-1]):
		case name == "incbin" || name == "include":
			l.skipSpace()
			file, ok := l.headerName()
			if ok && file.quoted && !strings.ContainsAny(file.name, `\%{`) {
				a.files = append(a.files, embed{name: file.name, assembly: name == "include"})
			} else {
				a.unknown = true
			}
		case slices.Contains(directives, name):
			a.unknown = true
		case template && at < len(text) && strings.IndexByte("%{|}", text[at]) >= 0:
			a.unknown = a.unknown || slices.ContainsFunc(directives, func(whole string) bool { return strings.HasPrefix(whole, name) })
		}
	}
}

// explainAssembly adds what the assembler read, and where else it may have looked.
// inStrings is what the preprocessed source's strings would read.
func (w *walk) explainAssembly(inStrings assembly) {
	c := w.compile
	for _, file := range c.Sources {
		switch suffix := strings.ToLower(filepath.Ext(file)); {
		case c.NotAssembled:
		case !c.Assembly && suffix != ".s" && suffix != ".sx" && suffix != ".asm":
			w.assemble(inStrings, file)
		case c.Preprocessed != nil:
			w.assembleText(c.Preprocessed, file)
		default:
			for _, text := range w.texts {
				w.assembleFile(text)
			}
		}
	}
}

func (w *walk) assembleFile(path string) {
	text, err := os.ReadFile(path)
	if err != nil {
		w.Unknown = err.Error()
	}
	w.assembleText(text, path)
}

func (w *walk) assembleText(text []byte, file string) {
	var found assembly
	found.read(text, false)
	w.assemble(found, file)
}

func (w *walk) assemble(found assembly, file string) {
	for _, operand := range found.files {
		w.embed(operand, toolchain.Folder(file))
	}
	if found.unknown {
		w.Unknown = file + " has assembly that may read a file whose name is computed"
	}
}

// unescape appends the bytes that the inside of a string literal stands for.
func unescape(plain, literal []byte) []byte {
	for {
		before, rest, escaped := bytes.Cut(literal, []byte(`\`))
		if plain = append(plain, before...); !escaped || len(rest) == 0 {
			return plain
		}
		digits, base, most := "0123456789abcdefABCDEF", 16, len(rest)
		switch c := rest[0]; {
		case c == 'x':
			rest = rest[1:]
		case c == 'u':
			rest, most = rest[1:], 4
		case c == 'U':
			rest, most = rest[1:], 8
		case c == 'o':
			rest, base = rest[1:], 8
		case c-'0' < 8:
			digits, base, most = digits[:8], 8, 3
		case c == 'N':
			// A character by its name could be any.
			return append(plain, " .macro "...)
		default:
			if strings.IndexByte("abfnrtv", c) >= 0 {
				c = ' '
			}
			plain, literal = append(plain, c), rest[1:]
			continue
		}
		rest, braced := bytes.CutPrefix(rest, []byte("{"))
		size := len(rest) - len(bytes.TrimLeft(rest, digits))
		if !braced {
			size = min(size, most)
		}
		value, _ := strconv.ParseUint(string(rest[:size]), base, 32)
		if plain, literal = append(plain, byte(value)), rest[size:]; braced {
			literal = bytes.TrimPrefix(literal, []byte("}"))
		}
	}
}
