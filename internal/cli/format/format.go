// Package format presents records and the cache, as text for people and as JSON
// for scripts.
package format

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/saggar-build/saggar/internal/base/terminal"
	"github.com/saggar-build/saggar/internal/store/record"
	"github.com/saggar-build/saggar/toolchain/winargs"
)

// View is the result of a command that inspects records or the cache.
type View interface {
	// Text writes it for people, and is for Print to call.
	Text(w io.Writer)
	// JSON returns the shape for scripts.
	JSON() any
}

// Print writes a view's text, with terminal control characters escaped.
func Print(w io.Writer, v View, mode terminal.Mode) error {
	safe := terminal.NewWriter(w, mode)
	buffered := bufio.NewWriter(safe)
	v.Text(buffered)
	return cmp.Or(buffered.Flush(), safe.Close())
}

// table aligns tab-separated cells until it is flushed.
func table(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// field writes one labelled line, unless the value is empty.
func field(w io.Writer, label, value string) {
	if value != "" {
		fmt.Fprintf(w, "  %-8s %s\n", label, value)
	}
}

// quote spells a word so that a shell reads it back unchanged. Unlike
// shell.QuotePOSIX, it escapes what a terminal would act on or garble.
func quote(word string) string {
	if runtime.GOOS == "windows" {
		return winargs.Quote(word)
	}
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_+=.,/:@%", r)
	}
	// The library would quote every flag that has an equals sign.
	if word != "" && !strings.ContainsFunc(word, special) {
		return word
	}
	quoted, err := syntax.Quote(word, syntax.LangBash)
	if err != nil {
		return strconv.Quote(word)
	}
	return quoted
}

func quoteAll(words []string) string { return strings.Join(each(words, quote), " ") }

// line keeps text that came from a manifest to one line.
func line(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	quoted := strconv.Quote(text)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

// joined joins the parts that are not empty.
func joined(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, ", ")
}

// when returns text if the condition holds.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func count(n int, noun string) string { return fmt.Sprintf("%d %s%s", n, noun, when(n != 1, "s")) }

func timestamp(t time.Time) string { return t.Format(time.DateTime) }

// stepsShown is how many steps of one kind the text names. JSON has them all.
const stepsShown = 10

// list writes the first few items under a title, if there are any.
func list(w io.Writer, title string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(w, "\n%s\n  %s\n", title, strings.Join(items[:min(len(items), stepsShown)], "\n  "))
	}
	if len(items) > stepsShown {
		fmt.Fprintf(w, "  and %d more (--json lists them)\n", len(items)-stepsShown)
	}
}

func outputNames(outputs []string) string {
	return quote(cmp.Or(outputs...)) + when(len(outputs) > 1, fmt.Sprintf(" (and %d more)", len(outputs)-1))
}

func stepName(s *record.Step) string {
	if len(s.Outputs) == 0 {
		return s.ID
	}
	return outputNames(s.Outputs)
}
