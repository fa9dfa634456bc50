package gcc

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash/fnv"
	"iter"
	"strconv"
	"strings"
)

// listing is the preprocessor's output under -dD and -dI.
type listing []byte

type eventKind uint8

const (
	// code is a line of tokens, or a pragma.
	code eventKind = iota
	// macro is a #define or an #undef.
	macro
	// directive is an #include, whether or not it goes on to enter a file.
	directive
	enter
	leave
)

// site is a line of a file.
type site struct {
	file string
	line int
}

// event is a line of a listing that means something.
type event struct {
	kind eventKind
	text []byte
	// offset is where the line starts.
	offset int
	// stack is the open files after the event, from the source on. The next event
	// overwrites it.
	stack []site
	// system is set on entering a system header.
	system bool
	// preamble is set until the source begins.
	preamble bool
}

func (e *event) top() site { return e.stack[len(e.stack)-1] }

// events yields those up to the given line of the source.
func (l listing) events(lastLine int) iter.Seq[*event] {
	return func(yield func(*event) bool) {
		e := &event{stack: []site{{}}, preamble: true}
		sawCommand, offset := false, 0
		for line := range bytes.Lines(l) {
			e.offset, e.text, offset = offset, bytes.TrimSpace(line), offset+len(line)
			if at, flags, ok := readMarker(line); ok {
				sawCommand = sawCommand || strings.HasPrefix(at.file, "<command")
				moved := e.follow(at, flags)
				begins := e.preamble && sawCommand && len(e.stack) == 1 && !hasAnyPrefix(at.file, "<command", "<built-in")
				if moved && !yield(e) {
					return
				}
				e.preamble = e.preamble && !begins
				continue
			}
			if len(e.text) > 0 {
				if e.kind = kindOf(line); !e.preamble && len(e.stack) == 1 && e.top().line > lastLine || !yield(e) {
					return
				}
			}
			e.stack[len(e.stack)-1].line++
		}
	}
}

// follow applies a line marker, and reports whether it enters or leaves a file.
func (e *event) follow(at site, flags string) bool {
	moved := true
	switch {
	case strings.Contains(flags, "1"):
		e.kind, e.system, e.stack = enter, strings.Contains(flags, "3"), append(e.stack, at)
	case strings.Contains(flags, "2") && len(e.stack) > 1:
		e.kind, e.stack = leave, e.stack[:len(e.stack)-1]
	default:
		moved = false
	}
	e.stack[len(e.stack)-1] = at
	return moved
}

func kindOf(line []byte) eventKind {
	switch {
	case line[0] != '#':
	case bytes.HasPrefix(line, []byte("#define ")), bytes.HasPrefix(line, []byte("#undef ")):
		return macro
	case bytes.HasPrefix(line, []byte("#include")), bytes.HasPrefix(line, []byte("#import ")):
		return directive
	}
	return code
}

// readMarker reads a line such as `# 12 "a.h" 1 3`.
func readMarker(line []byte) (at site, flags string, ok bool) {
	rest, ok := bytes.CutPrefix(line, []byte("# "))
	if !ok {
		return site{}, "", false
	}
	number, quoted, _ := strings.Cut(string(rest), " ")
	end := strings.LastIndexByte(quoted, '"') + 1
	var badLine, badFile error
	at.line, badLine = strconv.Atoi(number)
	at.file, badFile = strconv.Unquote(quoted[:end])
	return at, quoted[end:], badLine == nil && badFile == nil
}

// macroTable maps the hash of each macro's name to that of its definition.
type macroTable map[uint64]uint64

// definedName is the macro of a #define or an #undef.
func definedName(line []byte) string {
	_, definition, _ := bytes.Cut(line, []byte(" "))
	return macroName(string(definition))
}

func (t macroTable) apply(line []byte) {
	hash := func(text []byte) uint64 {
		sum := fnv.New64a()
		_, _ = sum.Write(text)
		return sum.Sum64()
	}
	if name := hash([]byte(definedName(line))); bytes.HasPrefix(line, []byte("#undef")) {
		delete(t, name)
	} else {
		t[name] = hash(line)
	}
}

// sum is the same for equal tables.
func (t macroTable) sum() (sum uint64) {
	for _, definition := range t {
		sum += definition
	}
	return sum
}

// codeAfter hashes the code, and where it stands, from an offset of the listing
// to a line of the source.
func (l listing) codeAfter(offset, lastLine int) []byte {
	sum := sha256.New()
	for e := range l.events(lastLine) {
		if e.kind == code && !e.preamble && e.offset >= offset {
			fmt.Fprintf(sum, "%v %s\n", e.top(), e.text)
		}
	}
	return sum.Sum(nil)
}
