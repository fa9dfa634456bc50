package diagnose

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"

	"github.com/ianlancetaylor/demangle"
	"github.com/pelletier/go-toml/v2"
)

// Cause is a known reason for failing, and what to do about it.
type Cause struct {
	// Name is the cause's stable name, for scripts.
	Name string
	// Kind is set where the cause says how the step failed.
	Kind    Kind
	Meaning string
	Remedy  string
	// Library is the file that a linker sought in vain, where that is the cause.
	Library string
}

//go:embed causes.toml
var causesText []byte

// signature is an entry of causes.toml, which explains the fields.
type signature struct {
	Cause
	Patterns []string
	Anywhere bool

	compiled []*regexp.Regexp
}

var signatures = sync.OnceValue(func() []signature {
	var table struct{ Cause []signature }
	if err := toml.Unmarshal(causesText, &table); err != nil {
		panic(err)
	}
	for i := range table.Cause {
		for _, pattern := range table.Cause[i].Patterns {
			table.Cause[i].compiled = append(table.Cause[i].compiled, regexp.MustCompile("(?m)"+pattern))
		}
	}
	return table.Cause
})

// recognize finds the known cause of a failure. It prefers the first error, since a
// later one is often only its consequence.
func recognize(firstError, output string) Cause {
	for _, s := range signatures() {
		if cause, ok := s.match(firstError); ok {
			return cause
		}
	}
	for _, s := range signatures() {
		if s.Anywhere {
			if cause, ok := s.match(output); ok {
				return cause
			}
		}
	}
	return Cause{}
}

func (s signature) match(text string) (Cause, bool) {
	for _, pattern := range s.compiled {
		if groups := pattern.FindStringSubmatch(text); groups != nil {
			var pairs []string
			for i, group := range groups[1:] {
				pairs = append(pairs, "$"+string(rune('1'+i)), demangle.Filter(group))
			}
			fill := strings.NewReplacer(pairs...).Replace
			return Cause{Name: s.Name, Kind: s.Kind, Meaning: fill(s.Meaning), Remedy: fill(s.Remedy), Library: fill(s.Library)}, true
		}
	}
	return Cause{}, false
}
