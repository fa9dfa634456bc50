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
	"github.com/saggar-build/saggar/toolchain/plaintext"
)

// These keep a summary to about fifteen lines.
const (
	maxExcerpt     = 4
	maxOtherErrors = 3
	maxNamedSteps  = 3
	maxViolations  = 2
	maxLineLength  = 300
	// A remedy may be a command, which is of no use in part.
	maxAdviceLength = 1500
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
	line := func(format string, args ...any) {
		text.WriteString(printable(fmt.Sprintf(format, args...), maxLineLength) + "\n")
	}
	f, same := groups[0][0], groups[0][1:]
	line("saggar: %s", f.heading())
	for _, detail := range f.details() {
		line("  %s", detail)
	}
	if len(same) > 0 && f.Step != nil {
		line("  the same error in %d steps: %s", len(same)+1, names(groups[0]))
	}
	for _, note := range f.Violations[:min(len(f.Violations), maxViolations)] {
		line("  strict: %s", note)
	}
	text.WriteString(f.Advice())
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

// Advice is the lines of a summary that give the cause, and what has changed.
func (f Failure) Advice() (text string) {
	for _, line := range [][2]string{{"cause: ", f.Cause.Meaning}, {"remedy:", f.Cause.Remedy}, {"tried: ", f.Cause.Tried}, {"since: ", f.Since}} {
		text += when(line[1] != "", "  %s %s\n", line[0], printable(line[1], maxAdviceLength))
	}
	return text
}

// heading says what failed, and how.
func (f Failure) heading() string {
	switch {
	case f.Step != nil:
		return f.name() + " " + f.ending()
	case f.Subject == stopSubject:
		return f.Subject + " stopped"
	case !f.besideSteps && f.Cause.Name != "":
		return "no step failed, but " + f.Subject + " did"
	}
	return f.Subject + " failed"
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
	if f.Step == nil {
		return "failed"
	}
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
	lines := append(slices.Clone(f.First.Excerpt), f.First.Message)
	if f.First.Severity != "" {
		lines = append([]string{f.Headline()}, mapped(firstFew(f.First.Excerpt, maxExcerpt), func(line string) string { return "  " + line })...)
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

// name is the step's first output, without the build folder, or else what failed.
func (f Failure) name() string {
	step := f.Step
	if step == nil {
		return f.Subject
	}
	output := cmp.Or(step.Outputs...)
	if relative, err := filepath.Rel(step.Dir, output); err == nil && files.Within(output, step.Dir) {
		return relative
	}
	return output
}

func names(group []Failure) string {
	var all []string
	for _, f := range group[:min(len(group), maxNamedSteps)] {
		all = append(all, f.name())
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
func printable(text string, limit int) string {
	runes := []rune(strings.ReplaceAll(terminal.Escape(text), "\n", `\n`))
	if len(runes) > limit {
		runes = append(append(runes[:limit*2/3:limit*2/3], []rune(" ... ")...), runes[len(runes)-limit/3:]...)
	}
	return string(runes)
}
