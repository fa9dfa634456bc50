package format

import (
	"fmt"
	"io"
	"strings"

	"github.com/saggar-build/saggar/internal/base/terminal"
	"github.com/saggar-build/saggar/internal/inspect/verify"
)

// Reproducibility is what "saggar verify" found.
type Reproducibility struct{ *verify.Result }

// Text writes the causes, then their effects, and last the verdict.
func (r Reproducibility) Text(w io.Writer) {
	for i, c := range r.Causes {
		if i < stepsShown {
			r.cause(w, c)
		} else {
			fmt.Fprintf(w, "%sCause: %s (%s)\n", when(i == stepsShown, "\n"), outputNames(c.Outputs), triggerNames(c.Triggers))
		}
	}
	list(w, "Inherited, and reproducible from the same inputs:", each(r.Inherited, func(i verify.Inherited) string {
		return outputNames(i.Outputs) + when(len(i.From) > 0, ", from "+outputNames(i.From))
	}))
	remark := func(r verify.Note) string { return outputNames(r.Outputs) + ": " + line(r.Reason) }
	list(w, "Not compared:", each(r.Skipped, remark))
	list(w, "Compared in part:", each(r.Limited, remark))
	list(w, "Not varied on this machine:", each(r.NotVaried, func(o verify.Obstacle) string { return string(o.Trigger) + ": " + o.Reason }))
	switch compared := count(r.Compared, "step"); {
	case len(r.Causes) > 0:
		fmt.Fprintf(w, "\nNot reproducible: %s and %d inherited, of %s compared.\n", count(len(r.Causes), "cause"), len(r.Inherited), compared)
	case r.Compared == 0:
		fmt.Fprintln(w, "\nThere was no step to compare.")
	default:
		fmt.Fprintf(w, "\nReproducible: %s gave the same bytes twice%s.\n", compared, when(len(r.Skipped) > 0, fmt.Sprintf(" (%d not compared)", len(r.Skipped))))
	}
}

func (r Reproducibility) cause(w io.Writer, c verify.Cause) {
	fmt.Fprintf(w, "\nCause: %s\n", outputNames(c.Outputs))
	field(w, "command", line(c.Command))
	for _, trigger := range c.Triggers {
		field(w, "trigger", string(trigger)+": "+r.advice(trigger))
	}
	if len(c.Triggers) == 0 {
		field(w, "trigger", "not found: the difference did not come back with one thing varied at a time")
	}
	for _, file := range c.Files {
		field(w, "differs", quote(file.Path)+": "+line(file.Summary))
		field(w, "sections", line(strings.Join(file.Sections, ", ")))
		field(w, "symbols", line(strings.Join(file.Symbols, ", ")))
		for _, text := range file.Lines {
			fmt.Fprintln(w, "   ", line(strings.ReplaceAll(text, "\t", "    ")))
		}
		if file.Cut {
			fmt.Fprintln(w, "    (and more)")
		}
	}
}

func (r Reproducibility) advice(trigger verify.Trigger) string {
	suspects := "random numbers, process ids, temporary names and fine clocks"
	for _, obstacle := range r.NotVaried {
		suspects += "; " + string(obstacle.Trigger) + " cannot be ruled out here"
	}
	return map[verify.Trigger]string{
		verify.Time:        "leave the date and time out, or take them from SOURCE_DATE_EPOCH",
		verify.TimeZone:    "it writes a local date or time; leave that out, or use SOURCE_DATE_EPOCH in UTC",
		verify.Addresses:   "with it off, the output is stable; look for pointers that are sorted, hashed or printed",
		verify.HashSeed:    "sort Python's sets and Perl's hashes, or set PYTHONHASHSEED or PERL_HASH_SEED",
		verify.Locale:      "set LC_ALL=C in the command",
		verify.Environment: "it depends on USER, LOGNAME, PATH or the environment as a whole",
		verify.Parallelism: "it depends on the number of processors, or on the order in which threads finish",
		verify.Folder:      "a real path reaches the output in spite of relocation",
		verify.InputTimes:  "it records when its inputs were made; give it a fixed time",
		verify.Chance:      "it differs with all else held still; look for " + suspects,
	}[trigger]
}

func triggerNames(triggers []verify.Trigger) string {
	return joined(each(triggers, func(t verify.Trigger) string { return string(t) })...) + when(len(triggers) == 0, "no trigger found")
}

// OpaqueSteps names all the steps that verify is about to repeat with their side effects.
func OpaqueSteps(to io.Writer, steps []verify.Opaque) {
	w := terminal.NewWriter(to, terminal.Plain)
	defer w.Close()
	fmt.Fprintln(w, "saggar: verify repeats these opaque steps at least twice, with any side effects that they have:")
	for _, s := range steps {
		fmt.Fprintf(w, "  %s: %s\n", outputNames(s.Outputs), line(s.Command))
	}
}

// ReproducibilityJSON is what "saggar verify" prints.
type ReproducibilityJSON struct {
	Compared  int             `json:"compared"`
	Causes    []CauseJSON     `json:"causes"`
	Inherited []InheritedJSON `json:"inherited"`
	Skipped   []NoteJSON      `json:"skipped"`
	Limited   []NoteJSON      `json:"limited"`
	// NotVaried has the reason for each trigger that cannot be tested here.
	NotVaried map[verify.Trigger]string `json:"not_varied"`
}

// CauseJSON is a verify.Cause.
type CauseJSON struct {
	Outputs  []string         `json:"outputs"`
	Command  string           `json:"command"`
	Triggers []verify.Trigger `json:"triggers"`
	Files    []FileDiffJSON   `json:"files"`
}

// FileDiffJSON is a verify.File.
type FileDiffJSON struct {
	Path     string   `json:"path"`
	Summary  string   `json:"summary"`
	Lines    []string `json:"lines"`
	Sections []string `json:"sections"`
	Symbols  []string `json:"symbols"`
	Cut      bool     `json:"cut"`
}

// InheritedJSON is a verify.Inherited.
type InheritedJSON struct {
	Outputs []string `json:"outputs"`
	From    []string `json:"from"`
}

// NoteJSON is a verify.Note.
type NoteJSON struct {
	Outputs []string `json:"outputs"`
	Reason  string   `json:"reason"`
}

// JSON returns the shape for scripts.
func (r Reproducibility) JSON() any {
	remark := func(r verify.Note) NoteJSON { return NoteJSON(r) }
	file := func(f verify.File) FileDiffJSON {
		return FileDiffJSON{Path: f.Path, Summary: f.Summary, Lines: orEmpty(f.Lines), Sections: orEmpty(f.Sections), Symbols: orEmpty(f.Symbols), Cut: f.Cut}
	}
	shape := ReproducibilityJSON{
		Compared: r.Compared, Skipped: each(r.Skipped, remark), Limited: each(r.Limited, remark), NotVaried: map[verify.Trigger]string{},
		Causes: each(r.Causes, func(c verify.Cause) CauseJSON {
			return CauseJSON{Outputs: c.Outputs, Command: c.Command, Triggers: append([]verify.Trigger{}, c.Triggers...), Files: each(c.Files, file)}
		}),
		Inherited: each(r.Inherited, func(i verify.Inherited) InheritedJSON {
			return InheritedJSON{Outputs: i.Outputs, From: orEmpty(i.From)}
		}),
	}
	for _, obstacle := range r.NotVaried {
		shape.NotVaried[obstacle.Trigger] = obstacle.Reason
	}
	return shape
}
