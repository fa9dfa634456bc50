package format

import (
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/saggar-build/saggar/internal/base/units"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/inspect/diagnose"
	"github.com/saggar-build/saggar/internal/store/record"
)

func outcome(b record.Build) string {
	switch {
	case !b.Finished:
		return "unfinished"
	case b.ExitCode == schedule.ExitInterrupted:
		return "interrupted"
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
	// Failures explains the steps that failed, and what failed outside them.
	Failures []diagnose.Failure
	// Earlier is, for a build without steps, the id of the latest that had some.
	Earlier string
}

// Text writes a line for each step, with the failed ones last, where they stay
// in sight. With full detail it writes each step whole.
func (b Build) Text(w io.Writer) {
	r := b.Record
	fmt.Fprintf(w, "Build %s: %s\n", r.ID, outcome(r.Build))
	field(w, "command", commandLine(r.Build))
	field(w, "folder", quote(r.Dir))
	field(w, "started", joined(timestamp(r.Start), when(r.Host != "", "on "+line(r.Host))))
	field(w, "took", joined(units.Duration(r.Duration), when(r.Counts.Saved > 0, "the cache saved "+units.Duration(r.Counts.Saved))))
	field(w, "steps", counts(r.Counts))
	field(w, "note", when(r.Torn, "part of this record is unreadable, so steps may be missing"))
	for _, warning := range r.Warnings() {
		field(w, "note", line(warning))
	}
	stopped := r.Interruptions()
	if len(stopped) > 0 {
		fmt.Fprintln(w, "\nUnder way when it was interrupted:")
	}
	for _, step := range stopped {
		fmt.Fprintf(w, "  %s, for %s\n    %s\n", outputNames(step.Outputs), units.Duration(step.Duration), line(step.Command))
	}

	if r.Counts.Total() == 0 {
		if len(stopped) == 0 {
			fmt.Fprintf(w, "\nNo step %s.%s\n", map[bool]string{true: "ran", false: "has ended"}[r.Finished],
				when(b.Earlier != "", " For the last build that ran one: saggar show "+b.Earlier))
		}
		fmt.Fprint(w, when(len(b.Failures) > 0, "\n"+diagnose.Summary(b.Failures)))
		return
	}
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
				fmt.Fprintf(t, "%s\t%s\t%s\t%s\t%s\n", s.ID, s.Result, units.Duration(s.Duration), line(s.KindName()), stepName(s))
				last = s
			}
		}
	}
	_ = t.Flush()
	if last != nil && last.Result == record.Failed {
		fmt.Fprintf(w, "\nFor the command and what it printed: saggar show %s\n", last.ID)
	}
	fmt.Fprint(w, when(len(b.Failures) > 0, "\n"+diagnose.Summary(b.Failures)))
}

// BuildJSON sums up a build.
type BuildJSON struct {
	ID       string    `json:"id"`
	Args     []string  `json:"args"`
	Cwd      string    `json:"cwd"`
	Host     string    `json:"host"`
	Version  string    `json:"version"`
	Start    time.Time `json:"start"`
	Seconds  float64   `json:"seconds"`
	Finished bool      `json:"finished"`
	// ExitCode is null unless the build finished.
	ExitCode     *int    `json:"exit_code"`
	Ran          int     `json:"ran"`
	Cached       int     `json:"cached"`
	Remote       int     `json:"remote"`
	Failed       int     `json:"failed"`
	SavedSeconds float64 `json:"saved_seconds"`
}

func buildJSON(b record.Build) BuildJSON {
	shape := BuildJSON{
		ID: b.ID, Args: orEmpty(b.Args), Cwd: b.Dir, Host: b.Host, Version: b.Version,
		Start: b.Start, Seconds: b.Duration.Seconds(), Finished: b.Finished,
		Ran: b.Counts.Ran, Cached: b.Counts.Cached, Remote: b.Counts.Remote, Failed: b.Counts.Failed,
		SavedSeconds: b.Counts.Saved.Seconds(),
	}
	if b.Finished {
		shape.ExitCode = &b.ExitCode
	}
	return shape
}

// ShowJSON is what "saggar show" prints: a build, with all its steps or one.
type ShowJSON struct {
	BuildJSON
	Torn        bool               `json:"torn"`
	Steps       []StepJSON         `json:"steps"`
	Interrupted []InterruptionJSON `json:"interrupted"`
	Warnings    []string           `json:"warnings"`
	// Failures are those outside any step.
	Failures []FailureJSON `json:"failures"`
}

// InterruptionJSON is a step that was under way when its build was told to stop.
type InterruptionJSON struct {
	Outputs []string `json:"outputs"`
	Command string   `json:"command"`
	Cwd     string   `json:"cwd"`
	Seconds float64  `json:"seconds"`
}

// showJSON has no steps yet.
func showJSON(r *record.Record) ShowJSON {
	interrupted := each(r.Interruptions(), func(step record.Interruption) InterruptionJSON {
		return InterruptionJSON{orEmpty(step.Outputs), step.Command, step.Dir, step.Duration.Seconds()}
	})
	return ShowJSON{BuildJSON: buildJSON(r.Build), Torn: r.Torn, Steps: []StepJSON{}, Interrupted: interrupted, Warnings: orEmpty(r.Warnings()), Failures: []FailureJSON{}}
}

// JSON returns the shape for scripts.
func (b Build) JSON() any {
	shape := showJSON(b.Record)
	for step := range b.Record.Steps(b.Detail) {
		shape.Steps = append(shape.Steps, stepJSON(step, b.Detail))
	}
	return shape.withFailures(b.Failures)
}
