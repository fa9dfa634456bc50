package diagnose

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/terminal"
	"github.com/saggar-build/saggar/internal/base/units"
	"github.com/saggar-build/saggar/internal/store/record"
	"github.com/saggar-build/saggar/toolchain/plaintext"
)

// These keep a summary to about fifteen lines.
const (
	maxExcerpt     = 4
	maxOtherErrors = 3
	maxNamedSteps  = 3
	maxViolations  = 2
	maxLineLength  = 300
)

// notableMemory is the least that is worth naming as a reason for being killed.
const notableMemory = 100 << 20

// Summary is the text that ends a failed build, or "" if nothing failed. It
// gives the first error in full, and a line for each of a few others. An error
// that several steps share appears once.
func Summary(failures []Failure) string {
	groups := Group(failures)
	if len(groups) == 0 {
		return ""
	}
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(printable(fmt.Sprintf(format, args...)) + "\n") }
	f, same := groups[0][0], groups[0][1:]
	line("saggar: %s %s", name(f.Step), f.ending())
	for _, detail := range f.details() {
		line("  %s", detail)
	}
	if len(same) > 0 {
		line("  the same error in %d steps: %s", len(same)+1, names(groups[0]))
	}
	for _, note := range f.Violations[:min(len(f.Violations), maxViolations)] {
		line("  strict: %s", note)
	}
	text.WriteString(f.Cause.advice())
	others := groups[1:]
	for _, g := range others[:min(len(others), maxOtherErrors)] {
		line("  also:   %s: %s", names(g), cmp.Or(g[0].Headline(), g[0].ending()))
	}
	if more := len(others) - maxOtherErrors; more > 0 {
		line("  also:   %d more; saggar show lists the failed steps", more)
	}
	if replay := f.Replay(); replay != "" {
		line("  replay: %s", replay)
	}
	return text.String()
}

// ScriptSummary is the text that ends a command which failed although no step
// did. It explains the latest of the tracebacks that has a known cause, or is "".
func ScriptSummary(tracebacks []string) string {
	for _, traceback := range slices.Backward(tracebacks) {
		traceback = record.Mask(plain(traceback))
		if cause := recognize(asEvidence(lastLines(traceback)), traceback); cause.Name != "" {
			return "saggar: no step failed, but a Python script did\n" + cause.advice()
		}
	}
	return ""
}

func (c Cause) advice() string {
	if c.Name == "" {
		return ""
	}
	return printable("  cause:  "+c.Meaning) + "\n" + printable("  remedy: "+c.Remedy) + "\n"
}

// Group sorts failures by their Identity, in the order in which each first appears.
func Group(failures []Failure) [][]Failure {
	var groups [][]Failure
	index := map[string]int{}
	for _, f := range failures {
		identity := f.Identity()
		i, seen := index[identity]
		if !seen {
			i, index[identity], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	return groups
}

func (f Failure) ending() string {
	signal := signalOf(f.Step)
	switch {
	case f.Kind == Memory && f.Step.PeakMemory >= notableMemory:
		return "seems to have run out of memory, at " + units.Size(f.Step.PeakMemory)
	case f.Kind == Memory:
		return "seems to have run out of memory"
	case f.Kind == Crash && signal != "":
		return "crashed with " + signal
	case f.Kind == Crash:
		return "crashed"
	case f.Kind == Signal:
		return "was killed by " + signal
	case f.Errors > 1:
		return fmt.Sprintf("failed with exit code %d; the first of %d errors:", f.Step.ExitCode, f.Errors)
	}
	return fmt.Sprintf("failed with exit code %d", f.Step.ExitCode)
}

// Headline is the first error on one line, as a compiler would write it.
func (f Failure) Headline() string {
	d := f.First
	if d.Severity == "" {
		return d.Message
	}
	text := "error: " + d.Message
	if d.Code != "" {
		text += " [" + d.Code + "]"
	}
	if d.Location.File != "" {
		text = locationText(d.Location) + ": " + text
	}
	return text
}

func (f Failure) details() []string {
	if f.First.Message == "" {
		return nil
	}
	if f.First.Severity == "" {
		return append(append([]string{}, f.First.Excerpt...), f.First.Message)
	}
	lines := []string{f.Headline()}
	for _, excerpt := range f.First.Excerpt[:min(len(f.First.Excerpt), maxExcerpt)] {
		lines = append(lines, "  "+excerpt)
	}
	if f.Own.File != "" {
		lines = append(lines, strings.TrimSuffix("from "+locationText(f.Own)+": "+f.OwnLine, ": "))
	}
	return lines
}

func locationText(at driver.Location) string {
	text := filepath.Clean(at.File)
	for _, n := range []int{at.Line, at.Column} {
		if n > 0 {
			text += fmt.Sprintf(":%d", n)
		}
	}
	return text
}

// name is the step's first output, without the build folder.
func name(step *record.Step) string {
	output := cmp.Or(step.Outputs...)
	if relative, err := filepath.Rel(step.Dir, output); err == nil && files.Within(output, step.Dir) {
		return relative
	}
	return output
}

func names(group []Failure) string {
	var all []string
	for _, f := range group[:min(len(group), maxNamedSteps)] {
		all = append(all, name(f.Step))
	}
	if more := len(group) - len(all); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(all, ", "), more)
	}
	return strings.Join(all, ", ")
}

// plain drops a tool's colours and carriage returns.
func plain(text string) string { return strings.ReplaceAll(plaintext.Uncoloured(text), "\r", "") }

// printable keeps a tool's text to one short line, out of the terminal's control.
// The middle goes, since a path may fill the start.
func printable(text string) string {
	runes := []rune(strings.ReplaceAll(terminal.Escape(text), "\n", `\n`))
	if len(runes) > maxLineLength {
		runes = append(append(runes[:maxLineLength*2/3:maxLineLength*2/3], []rune(" ... ")...), runes[len(runes)-maxLineLength/3:]...)
	}
	return string(runes)
}
