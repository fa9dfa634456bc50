package view

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/saggar-build/saggar/internal/diagnose"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/ui"
)

// Log is a list of builds.
type Log struct {
	Builds []record.Build
	// More is set if older builds were left out.
	More bool
}

// Text writes a line for each build.
func (l Log) Text(w io.Writer) {
	if len(l.Builds) == 0 {
		fmt.Fprintln(w, "No builds are on record.")
		return
	}
	t := table(w)
	fmt.Fprintln(t, "BUILD\tSTARTED\tTOOK\tOUTCOME\tSTEPS\tFOLDER\tCOMMAND")
	for _, b := range l.Builds {
		fmt.Fprintf(t, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			b.ID, moment(b.Start), ui.Duration(b.Duration), outcome(b), counts(b.Counts), quote(b.Dir), commandLine(b))
	}
	_ = t.Flush()
	if l.More {
		fmt.Fprintln(w, "There are older builds; -n 0 lists them all.")
	}
}

func outcome(b record.Build) string {
	switch {
	case !b.Finished:
		return "unfinished"
	case b.ExitCode != 0:
		return fmt.Sprintf("exit %d", b.ExitCode)
	}
	return "ok"
}

func counts(c record.Counts) string {
	part := func(n int, result record.Result) string { return when(n > 0, fmt.Sprintf("%d %s", n, result)) }
	return joined(part(c.Failed, record.Failed), part(c.Ran, record.Ran), part(c.Cached, record.Cached), part(c.Remote, record.Remote))
}

func commandLine(b record.Build) string {
	if len(b.Args) == 0 {
		return ""
	}
	return quoteAll(append([]string{filepath.Base(b.Args[0])}, b.Args[1:]...))
}

// Build is one build, with its steps.
type Build struct {
	Record *record.Record
	Detail record.Detail
	// Failures explains the steps that failed.
	Failures []diagnose.Failure
}

// Text writes a line for each step, with the failed ones last, where they stay
// in sight. With full detail it writes each step whole.
func (b Build) Text(w io.Writer) {
	r := b.Record
	fmt.Fprintf(w, "Build %s: %s\n", r.ID, outcome(r.Build))
	field(w, "command", commandLine(r.Build))
	field(w, "folder", quote(r.Dir))
	field(w, "started", joined(moment(r.Start), when(r.Host != "", "on "+line(r.Host))))
	field(w, "took", joined(ui.Duration(r.Duration), when(r.Counts.Saved > 0, "the cache saved "+ui.Duration(r.Counts.Saved))))
	field(w, "steps", counts(r.Counts))
	field(w, "note", when(r.Torn, "part of this record is unreadable, so steps may be missing"))

	if b.Detail == record.Full {
		for step := range r.Steps(record.Full) {
			fmt.Fprintln(w)
			Step{Record: r, Step: step, Inputs: true}.Text(w)
		}
		return
	}
	t := table(w)
	fmt.Fprintln(t, "\nSTEP\tRESULT\tTOOK\tKIND\tOUTPUT")
	var last *record.Step
	for _, failed := range []bool{false, true} {
		for s := range r.Steps(record.Brief) {
			if (s.Result == record.Failed) == failed {
				fmt.Fprintf(t, "%s\t%s\t%s\t%s\t%s\n", s.ID, s.Result, ui.Duration(s.Duration), kind(s), stepName(s))
				last = s
			}
		}
	}
	_ = t.Flush()
	if last != nil && last.Result == record.Failed {
		fmt.Fprintf(w, "\nFor the command and what it printed: saggar show %s\n\n%s", last.ID, diagnose.Summary(b.Failures))
	}
}

func kind(s *record.Step) string {
	switch {
	case s.Opaque != "":
		return "opaque"
	case s.Kind == "":
		return "known"
	}
	return line(string(s.Kind))
}

func stepName(s *record.Step) string {
	if len(s.Outputs) == 0 {
		return s.ID
	}
	return quote(s.Outputs[0]) + when(len(s.Outputs) > 1, fmt.Sprintf(" (and %d more)", len(s.Outputs)-1))
}
