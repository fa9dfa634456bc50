package gcc

import (
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain/pathuse"
)

// keptAttributes are those that g++ records in the declaration, type or statement
// itself. Others may go elsewhere: init_priority's table is keyed by addresses,
// which a dump changes.
var keptAttributes = strings.Fields(`
	abi_tag access aligned alloc_align alloc_size always_inline artificial assume assume_aligned carries_dependency cdecl cold const
	deprecated error externally_visible fallthrough flatten format format_arg gnu_inline hot leaf likely malloc may_alias maybe_unused
	mode no_sanitize no_sanitize_address no_sanitize_thread no_sanitize_undefined no_unique_address noclone nodiscard noinline noipa nonnull nonstring
	noreturn nothrow packed pure regparm returns_nonnull returns_twice sentinel simd target tls_model unavailable unlikely unused used
	vector_size visibility warn_unused warn_unused_result warning weak weakref`)

// unsupportedConstruct says what in a header's part of a listing a dump would not keep, if
// anything.
func unsupportedConstruct(text listing) string {
	var attributes attributeReader
	for token := range pathuse.Tokens(text) {
		digraph := string(attributes.previous) == "<" && string(token) == ":"
		switch name := attributes.read(token); {
		case digraph:
			return "an attribute in digraphs"
		case name != "" && !slices.Contains(keptAttributes, name):
			return "the attribute " + name
		case string(token) == "register":
			return "a reserved register"
		}
	}
	return ""
}

// renamedNames returns the names that a part of a listing gives an asm label, and the
// namespaces that it gives an ABI tag. A name in brackets yields its type instead.
func renamedNames(text listing) (names []string) {
	// name is the declaration's latest word outside brackets.
	name, depth, labelled, namespace, tagged := "", 0, false, false, false
	for token := range pathuse.Tokens(text) {
		switch string(token) {
		case "(", "[":
			depth++
		case ")", "]":
			depth, labelled = max(depth-1, 0), false
		case "asm", "__asm", "__asm__":
			names, labelled = append(names, name), true
		case "namespace":
			namespace = true
		case "abi_tag", "__abi_tag__":
			tagged = true
		case ";", "{", "}", ":", "if", "else":
			if namespace && tagged {
				names = append(names, name)
			}
			name, depth, labelled, namespace, tagged = "", 0, false, false, false
		case "noexcept", "throw", "__attribute__", "__attribute", "__extension__":
		case `"` + name + `"`:
			// Only a name with C linkage resists a label, so one that repeats it, as
			// in <string.h>, is harmless.
			if labelled && depth == 1 {
				names, labelled = names[:len(names)-1], false
			}
		default:
			if depth == 0 {
				name = string(token)
			}
		}
	}
	return slices.DeleteFunc(unique(names), func(name string) bool { return name == "" })
}

// mayHaveFixed reports whether a header's part of a listing has the name where it
// could be a namespace's, or have C linkage. A class's member, such as the open of
// <fstream>, is no reason to refuse <fcntl.h> its label.
func mayHaveFixed(text listing, name string) bool {
	if !mentions(text, name) {
		return false
	}
	// depth counts the braces that are open since extern "C".
	inC, depth, namespace := false, 0, false
	for token := range pathuse.Tokens(text) {
		switch string(token) {
		case name:
			if inC || namespace {
				return true
			}
		case `"C"`:
			inC = true
		case "namespace":
			namespace = true
		case "{":
			if namespace = false; inC {
				depth++
			}
		case "}":
			depth = max(depth-1, 0)
			inC = depth > 0
		case ";":
			inC, namespace = depth > 0, false
		}
	}
	return false
}

// attributeReader finds the names in __attribute__((…)) and [[…]].
type attributeReader struct {
	// open counts the brackets that are open in an attribute. Names are inside two.
	open     int
	previous []byte
}

// read takes the next token, and returns it without underscores if it is such a name.
func (r *attributeReader) read(token []byte) (name string) {
	previous := r.previous
	r.previous = token
	switch {
	case r.open > 0:
	case token[0] == '(' && (string(previous) == "__attribute__" || string(previous) == "__attribute"):
	case token[0] == '[' && string(previous) == "[":
		r.open++
	default:
		return ""
	}
	switch token[0] {
	case '(', '[':
		r.open++
	case ')', ']':
		r.open--
	case ',', ':':
	default:
		if name = strings.Trim(string(token), "_"); r.open == 2 && name != "gnu" && name != "using" {
			return name
		}
	}
	return ""
}
