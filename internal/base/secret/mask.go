package secret

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// markStart begins what stands for a secret: {masked:NAME} for all of its value, or
// {masked:NAME[4:9]} for some of its bytes, where quoting has broken the value up.
// The quoting stays, so that the value gives back the very same text.
const markStart = "{masked"

// Mark is a secret's place in a text.
type Mark struct {
	Name string
	// Start and End are offsets in the value. End is 0 for all of it.
	Start, End int
}

func (m Mark) String() string {
	if m.End == 0 {
		return markStart + ":" + m.Name + "}"
	}
	return fmt.Sprintf("%s:%s[%d:%d]}", markStart, m.Name, m.Start, m.End)
}

// Of returns what the mark stands for. A stand-in may be shorter than the secret was.
func (m Mark) Of(value string) string {
	if m.End == 0 {
		return value
	}
	end := min(m.End, len(value))
	return value[min(m.Start, end):end]
}

// In reports whether text holds one of the secrets.
func (s *Set) In(text string) bool { return s != nil && len(s.matcher().find(text)) > 0 }

// InArgs also finds a secret that was split among arguments.
func (s *Set) InArgs(args []string) bool { return s != nil && s.In(strings.Join(args, "\x00")) }

// Mask puts marks in place of the secrets in text.
func (s *Set) Mask(text string) string {
	return s.replace(text, func(m Mark, _ int) string { return m.String() })
}

// MaskArgs also finds a secret that was split among arguments. It returns args
// itself if they hold none.
func (s *Set) MaskArgs(args []string) []string {
	if s == nil {
		return args
	}
	joined := strings.Join(args, "\x00")
	masked := s.Mask(joined)
	if masked == joined {
		return args
	}
	parts, all := strings.Split(masked, "\x00"), make([]string, len(args))
	for i, arg := range args {
		n := strings.Count(arg, "\x00") + 1
		all[i], parts = strings.Join(parts[:n], "\x00"), parts[n:]
	}
	return all
}

func (s *Set) replace(text string, spell func(m Mark, length int) string) string {
	if s == nil {
		return text
	}
	matches := s.matcher().find(text)
	if len(matches) == 0 {
		return text
	}
	var out strings.Builder
	copied, covered := 0, 0
	inText := cursor{text: text}
	for _, m := range matches {
		value := m.secret.value[:m.span.end]
		inValue := cursor{text: value, at: m.span.start}
		overlap := max(0, covered-m.start)
		i, j := inText.seek(m.start+overlap), inValue.seek(overlap)
		end := inText.seek(m.end-1) + 1
		covered = m.end
		for i > copied && j > m.span.start && text[i-1] == value[j-1] && text[i-1] != 0 {
			i, j = i-1, j-1
		}
		for i < end {
			// The longest stretch in which the text is the value itself.
			n := 0
			for i+n < len(text) && j+n < len(value) {
				size := max(1, quotingAt(text, i+n))
				if text[i+n] == 0 || size != max(1, quotingAt(value, j+n)) || text[i+n:i+n+size] != value[j+n:j+n+size] {
					break
				}
				n += size
			}
			switch {
			case n > 0:
				mark := Mark{m.secret.name, j, j + n}
				if n == len(m.secret.value) {
					mark.End = 0
				}
				out.WriteString(text[copied:i])
				out.WriteString(spell(mark, n))
				i, j, copied = i+n, j+n, i+n
			case quotingAt(text, i) > 0:
				i += quotingAt(text, i)
			default:
				j += quotingAt(value, j)
			}
		}
	}
	out.WriteString(text[copied:])
	return out.String()
}

// marks also matches those of version 1 records, where a URL's had no name.
var marks = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{masked(?::([\w.-]+)(?:\[(\d{1,8}):(\d{1,8})\])?)?\}`)
})

// Split yields the plain text before each mark of a wanted name, with that mark,
// and last the rest, with the zero Mark. Other marks are the user's own text.
func Split(text string, wanted func(name string) bool) iter.Seq2[string, Mark] {
	return func(yield func(string, Mark) bool) {
		from := 0
		if strings.Contains(text, markStart) {
			for _, at := range marks().FindAllStringSubmatchIndex(text, -1) {
				group := func(n int) string { return text[max(0, at[2*n]):max(0, at[2*n+1])] }
				m := Mark{Name: identifier(cmp.Or(group(1), urlCredentials))}
				m.Start, _ = strconv.Atoi(group(2))
				m.End, _ = strconv.Atoi(group(3))
				if !wanted(m.Name) {
					continue
				}
				if !yield(text[from:at[0]], m) {
					return
				}
				from = at[1]
			}
		}
		yield(text[from:], Mark{})
	}
}

// Names returns, sorted, those of the marks in texts.
func Names(texts ...string) []string {
	var names []string
	for _, text := range texts {
		if !strings.Contains(text, markStart) {
			continue
		}
		for _, m := range Split(text, func(string) bool { return true }) {
			if m.Name != "" {
				names = append(names, m.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Unmask puts values, by name, in place of their marks.
func Unmask(text string, values map[string]string) string {
	var out strings.Builder
	for plain, m := range Split(text, func(name string) bool { _, ok := values[name]; return ok }) {
		out.WriteString(plain)
		out.WriteString(m.Of(values[m.Name]))
	}
	return out.String()
}
