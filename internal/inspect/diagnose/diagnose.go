// Package diagnose says why steps failed. It works from their records, so any
// process can explain a build, even after the build's folder is gone.
package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/registry"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/internal/store/record"
)

// Kind is the way in which a step failed.
type Kind string

// The kinds of failure.
const (
	Error  Kind = "error"
	Crash  Kind = "crash"
	Signal Kind = "signal"
	Memory Kind = "memory"
)

// Failure is a failed step, explained.
type Failure struct {
	Step *record.Step
	Kind Kind
	// First is the first real error. If no driver found one, it has no Severity,
	// its Message is the last line of the output, and its Excerpt the lines before.
	First driver.Diagnostic
	// Errors counts those that the driver found.
	Errors int
	// Own is the innermost place in the user's own files that led to an error
	// elsewhere, and OwnLine the source there. Either may be empty.
	Own     driver.Location
	OwnLine string
	// Violations are the build's notes on what strict kept from the step. To the
	// tool, a hidden file is only missing.
	Violations []string
	// Cause is zero unless the failure is a known one.
	Cause Cause
}

// Replay is the command that runs the step again, or "" if none would.
func (f Failure) Replay() string {
	if f.Step.ID == "" || len(f.Step.Commands) == 0 {
		return ""
	}
	return "saggar replay " + f.Step.ID
}

// Explainer explains steps. It starts a plugin only for that plugin's failures.
type Explainer struct {
	drivers *registry.Registry
	cache   *cache.Cache
}

// New returns an Explainer, which must be closed. It touches no file.
func New(settings config.Settings) *Explainer {
	store := cache.Open(settings.Home)
	return &Explainer{drivers: registry.New(settings, store, files.NewReader(store)), cache: store}
}

// Close stops the plugins that were started.
func (e *Explainer) Close() { e.drivers.Close() }

// Explain explains one step that failed.
func (e *Explainer) Explain(ctx context.Context, step *record.Step) Failure {
	f := Failure{Step: step, Kind: Error}
	found := e.errors(ctx, step)
	output := plain(string(step.Output))
	var evidence string
	if f.Errors = len(found); f.Errors > 0 {
		f.First = found[0]
		evidence = f.First.Location.File + ": " + f.First.Code + ": " + f.First.Message
		e.place(&f)
		f.Violations = violations(output)
	} else {
		f.First = lastLines(output)
		evidence = asEvidence(f.First)
	}
	switch signal := signalOf(step); {
	case signal != "":
		f.Kind, evidence = Signal, "killed by "+signal+"\n"+evidence
	case f.First.Severity == driver.Crash:
		f.Kind = Crash
	}
	f.Cause = recognize(evidence, output)
	f.Kind = cmp.Or(f.Cause.Kind, f.Kind)
	f.Cause.suggestSymlink(step)
	return f
}

// errors asks the step's driver. An opaque step may run a compiler too, so each
// built-in driver is asked about it, but believed only if it can name a file.
func (e *Explainer) errors(ctx context.Context, step *record.Step) []driver.Diagnostic {
	ask := func(d driver.Driver, tool driver.Tool) []driver.Diagnostic {
		// A driver that fails leaves the end of the output to speak for itself.
		found, _ := d.Diagnose(ctx, driver.DiagnoseRequest{Tool: tool, Output: step.Output})
		return slices.DeleteFunc(found, func(d driver.Diagnostic) bool { return d.Severity == driver.Warning })
	}
	for _, tool := range step.Tools {
		if d, err := e.drivers.Named(tool.Driver); err == nil {
			if found := ask(d, tool.Outline()); len(found) > 0 {
				return found
			}
		}
	}
	if len(step.Tools) > 0 {
		return nil
	}
	var best []driver.Diagnostic
	for _, d := range registry.Builtin() {
		if found := ask(d, driver.Tool{}); detail(found) > detail(best) {
			best = found
		}
	}
	return best
}

func violations(output string) (notes []string) {
	for line := range strings.Lines(output) {
		if note, ok := strings.CutPrefix(line, "saggar: strict: "); ok {
			notes = append(notes, strings.TrimSpace(note))
		}
	}
	return notes
}

// detail scores how fully a driver parsed the first error.
func detail(found []driver.Diagnostic) int {
	if len(found) == 0 || found[0].Location.File == "" && found[0].Code == "" {
		return 0
	}
	return 1 + min(found[0].Location.Line, 1) + len(found[0].Excerpt) + len(found[0].Chain)
}

// signalOf also knows the exit codes by which a shell reports the signals that
// have one number on every system.
func signalOf(step *record.Step) string {
	return cmp.Or(step.Signal, map[int]string{132: "SIGILL", 134: "SIGABRT", 136: "SIGFPE", 137: "SIGKILL", 139: "SIGSEGV"}[step.ExitCode])
}

// tailLines is how much of an output stands in for an error that was not found.
const tailLines = 5

func lastLines(output string) driver.Diagnostic {
	var lines []string
	for rest := output; rest != "" && len(lines) < tailLines; {
		cut := strings.LastIndexByte(rest, '\n')
		if line := strings.TrimRight(rest[cut+1:], " \t\r"); line != "" {
			// The summary that quotes one of Saggar's own lines has its name already.
			line = strings.TrimPrefix(line, "saggar: ")
			lines = append(lines, line[:min(len(line), maxEvidenceLine)])
		}
		rest = rest[:max(cut, 0)]
	}
	if len(lines) == 0 {
		return driver.Diagnostic{}
	}
	slices.Reverse(lines)
	return driver.Diagnostic{Message: lines[len(lines)-1], Excerpt: lines[:len(lines)-1]}
}

// asEvidence joins again what lastLines returns.
func asEvidence(tail driver.Diagnostic) string {
	return strings.Join(tail.Excerpt, "\n") + "\n" + tail.Message
}

const maxEvidenceLine = 4 << 10

// Identity is equal for failures that are one error, however a path was spelled.
func (f Failure) Identity() string {
	at := f.First.Location
	if at.Line > 0 {
		at.File = absolute(f.Step, at.File)
	} else {
		// A linker names the object, which differs where the cause does not.
		at.File = ""
	}
	if f.First.Message == "" {
		return fmt.Sprint(f.Kind, f.Step.ExitCode)
	}
	return fmt.Sprint(f.Kind, at, f.First.Code, f.First.Message)
}
