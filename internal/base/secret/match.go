package secret

import (
	"strings"
	"unicode"

	"github.com/saggar-build/saggar/toolchain/plaintext"
)

// isQuoting marks the bytes that shells, make, ninja and compilers add to a value
// or take from it as they quote and split it. NUL parts arguments. A value is
// recognised by its other bytes, its unquoted form.
var isQuoting = [256]bool{'\'': true, '"': true, '\\': true, '$': true, '^': true, ' ': true, '\t': true, '\r': true, '\n': true, 0: true, escape: true}

const escape = 0x1b

// quotingAt measures the quoting byte, or the colour sequence, at text[i]. It is 0 for any other.
func quotingAt(text string, i int) int {
	if !isQuoting[text[i]] {
		return 0
	}
	if text[i] == escape {
		if e := plaintext.ParseEscape(text[i:]); e.Is(plaintext.Colour) || e.Is(plaintext.EraseLine) {
			return e.Size
		}
	}
	return 1
}

func unquoted(text string) string {
	kept := make([]byte, 0, len(text))
	for i := 0; i < len(text); {
		size := quotingAt(text, i)
		if size == 0 {
			kept = append(kept, text[i])
		}
		i += max(size, 1)
	}
	return string(kept)
}

func isShort(value string) bool { return len(unquoted(value)) < minLength }

// cursor moves forward through a text by the bytes of its unquoted form.
type cursor struct {
	text string
	// passed is the length of the unquoted form of text[:at].
	at, passed int
}

// seek returns the position of the nth byte of the unquoted form.
func (c *cursor) seek(n int) int {
	for {
		if size := quotingAt(c.text, c.at); size > 0 {
			c.at += size
		} else if c.passed == n {
			return c.at
		} else {
			c.at, c.passed = c.at+1, c.passed+1
		}
	}
}

// pattern is a part of a secret's value. length is that of its unquoted form.
type pattern struct {
	secret *finding
	span
	length int
}

// matcher is an Aho-Corasick automaton over unquoted forms: one pass finds all secrets,
// however many they are.
type matcher struct {
	// first holds the children of the root, which is node 0.
	first    [256]int32
	nodes    []node
	patterns []pattern
}

type node struct {
	c                    byte
	child, sibling, fail int32
	// pattern is 1 more than the index of the longest that ends here, or 0.
	pattern int32
}

func newMatcher(secrets []finding) *matcher {
	m := &matcher{nodes: make([]node, 1)}
	for i := range secrets {
		if s := &secrets[i]; isShort(s.value) {
			m.insert(s.label, s, span{0, len(s.value)})
		} else if !s.onlyParts {
			m.insert("", s, span{0, len(s.value)})
		}
	}
	for i := range secrets {
		s := &secrets[i]
		for _, part := range append(secretWords(s), s.parts...) {
			if !isShort(s.value[part.start:part.end]) {
				m.insert("", s, part)
			}
		}
	}
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for n := m.nodes[parent].child; n != 0; n = m.nodes[n].sibling {
			if parent != 0 {
				m.nodes[n].fail = m.next(m.nodes[parent].fail, m.nodes[n].c)
			}
			if m.nodes[n].pattern == 0 {
				m.nodes[n].pattern = m.nodes[m.nodes[n].fail].pattern
			}
			queue = append(queue, n)
		}
	}
	return m
}

// secretWords are the words of a value that are secrets by themselves. A shell or a
// compiler that has split the value names them one at a time.
func secretWords(s *finding) (parts []span) {
	if s.onlyParts {
		return nil
	}
	for _, isGap := range [...]func(rune) bool{unicode.IsSpace, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }} {
		at := 0
		for word := range strings.FieldsFuncSeq(s.value, isGap) {
			at += strings.Index(s.value[at:], word) + len(word)
			if len(word) < len(s.value) && !isPhrase(word) {
				parts = append(parts, span{at - len(word), at})
			}
		}
	}
	return parts
}

func (m *matcher) insert(label string, s *finding, part span) {
	text := unquoted(s.value[part.start:part.end])
	if text == "" {
		return
	}
	n := int32(0)
	for _, c := range []byte(unquoted(label) + text) {
		child := m.child(n, c)
		if child == 0 {
			child = int32(len(m.nodes))
			m.nodes = append(m.nodes, node{c: c, sibling: m.nodes[n].child})
			if m.nodes[n].child = child; n == 0 {
				m.first[c] = child
			}
		}
		n = child
	}
	if m.nodes[n].pattern == 0 {
		m.patterns = append(m.patterns, pattern{s, part, len(text)})
		m.nodes[n].pattern = int32(len(m.patterns))
	}
}

func (m *matcher) child(n int32, c byte) int32 {
	if n == 0 {
		return m.first[c]
	}
	for n = m.nodes[n].child; n != 0 && m.nodes[n].c != c; {
		n = m.nodes[n].sibling
	}
	return n
}

func (m *matcher) next(n int32, c byte) int32 {
	for ; n != 0; n = m.nodes[n].fail {
		if child := m.child(n, c); child != 0 {
			return child
		}
	}
	return m.first[c]
}

// match is a pattern, and where it stands in the unquoted form of a text.
type match struct {
	*pattern
	start, end int
}

// find returns, in order, the matches that lie within no other.
func (m *matcher) find(text string) (matches []match) {
	n, passed := int32(0), 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if isQuoting[c] {
			i += quotingAt(text, i) - 1
			continue
		}
		passed++
		if n = m.next(n, c); n == 0 || m.nodes[n].pattern == 0 {
			continue
		}
		p := &m.patterns[m.nodes[n].pattern-1]
		found := match{p, passed - p.length, passed}
		for len(matches) > 0 && matches[len(matches)-1].start >= found.start {
			matches = matches[:len(matches)-1]
		}
		// Of a run of overlapping matches, those that the neighbours cover are needless.
		if last := len(matches) - 1; last > 0 && matches[last-1].end >= found.start {
			matches = matches[:last]
		}
		matches = append(matches, found)
	}
	return matches
}
