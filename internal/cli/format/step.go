package format

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/units"
	"github.com/saggar-build/saggar/internal/inspect/diagnose"
	"github.com/saggar-build/saggar/internal/store/record"
)

// Step is one step, read in full.
type Step struct {
	Record *record.Record
	Step   *record.Step
	// Inputs lists every input in the text, which otherwise only counts them.
	Inputs bool
	// Failures explains the step, if it failed.
	Failures []diagnose.Failure
}

// Text writes the step's facts, its commands as a script, and last its output.
func (v Step) Text(w io.Writer) {
	s := v.Step
	headline(w, s)
	field(w, "folder", quote(s.Dir))
	field(w, "kind", joined(line(s.KindName()), when(s.Pinned, "pinned environment"), when(s.Offline, "offline"), when(s.Confined, "confined")))
	for _, tool := range s.Tools {
		field(w, "tool", joined(quote(tool.Path), line(strings.TrimSpace(tool.Family+" "+tool.Version)), "identity "+tool.Digest.Short()))
	}
	for _, root := range s.Roots {
		field(w, "root", quote(root.Path)+" as "+quote(root.Name))
	}
	field(w, "cost", joined(
		when(s.CPU > 0, units.Duration(s.CPU)+" of CPU"),
		when(s.PeakMemory > 0, units.Size(s.PeakMemory)+" of memory"),
	))
	for _, a := range s.Actions {
		field(w, "action", line(a.Name)+": "+joined(line(a.Result)+" in "+units.Duration(a.Duration), when(a.CPU > 0, units.Duration(a.CPU)+" of CPU")))
	}
	field(w, "inputs", v.inputSummary())
	for _, warning := range s.Warnings {
		field(w, "warning", line(warning))
	}
	for _, product := range s.Products {
		field(w, "wrote", entryLine(product))
	}

	if v.Inputs && len(s.Inputs) > 0 {
		fmt.Fprintln(w, "\nInputs:")
		for _, input := range s.Inputs {
			fmt.Fprintln(w, " ", entryLine(input))
		}
	}
	if !s.Pinned && len(s.Env) > 0 {
		fmt.Fprintln(w, "\nBuild-related variables:")
		for _, entry := range s.Env {
			fmt.Fprintln(w, " ", assignment(entry))
		}
	}
	fmt.Fprintf(w, "\nAs written:\n  %s\n", line(s.Command))
	if len(s.Commands) > 0 {
		fmt.Fprintf(w, "\nAs %srun:\n", when(s.Result == record.Cached, "it would have "))
		if runtime.GOOS == "windows" {
			windowsScript(w, withScratch(*s))
		} else {
			shellScript(w, withScratch(*s))
		}
	}
	if len(s.Output) > 0 {
		fmt.Fprintf(w, "\nOutput:\n%s\n", bytes.TrimSuffix(s.Output, []byte("\n")))
	}
	if len(v.Failures) > 0 {
		fmt.Fprint(w, "\n", diagnose.Summary(v.Failures))
	}
}

// headline writes what became of a step, and why.
func headline(w io.Writer, s *record.Step) {
	switch took := units.Duration(s.Duration); {
	case s.Signal != "":
		fmt.Fprintf(w, "%s: killed by %s after %s\n", stepName(s), s.Signal, took)
	case s.Result == record.Failed:
		fmt.Fprintf(w, "%s: failed with exit code %d after %s\n", stepName(s), s.ExitCode, took)
	case s.Probe:
		fmt.Fprintf(w, "%s: a test of the compiler, which ended with exit code %d after %s\n", stepName(s), s.ExitCode, took)
	case s.Result == record.Cached:
		fmt.Fprintf(w, "%s: cached%s\n", stepName(s), when(s.Saved > 0, ", which saved "+units.Duration(s.Saved)))
	default:
		fmt.Fprintf(w, "%s: ran%s in %s\n", stepName(s), when(s.Result == record.Remote, " remotely"), took)
	}
	field(w, "step", s.ID+", "+timestamp(s.Start))
	field(w, "reason", line(s.PlainReason()))
	field(w, "opaque", line(s.Opaque))
	field(w, "missed", line(s.Missed))
	field(w, "uncached", line(s.Uncached))
	field(w, "header", line(s.Header))
}

func (v Step) inputSummary() string {
	if len(v.Step.Inputs) == 0 {
		return when(len(v.Step.Sources) > 0, count(len(v.Step.Sources), "source")+" declared")
	}
	read, absent := 0, 0
	for _, input := range v.Step.Inputs {
		if input.Kind == files.Absent {
			absent++
		} else if input.Kind == files.File && input.Query == files.Content {
			read++
		}
	}
	source := map[record.Tracking]string{
		record.Declared: "as declared", record.Accounted: "by the driver's account", record.Observed: "as observed",
	}[v.Step.Tracking]
	return joined(count(read, "file")+" read", when(absent > 0, fmt.Sprintf("%d looked for in vain", absent)), source) +
		when(!v.Inputs, " (--inputs lists them)")
}

func entryLine(entry files.Entry) string {
	content := entry.Kind.String()
	if entry.Kind == files.File && !entry.Digest.IsZero() {
		content = entry.Digest.Short()
	}
	return fmt.Sprintf("%-12s  %s", content, quote(entry.Path))
}

// JSON returns the shape for scripts.
func (v Step) JSON() any {
	shape := showJSON(v.Record)
	shape.Steps = append(shape.Steps, stepJSON(v.Step, record.Full))
	return shape.withFailures(v.Failures)
}
