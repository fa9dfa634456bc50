// Package report turns the record of a build into one offline HTML page, and
// into a trace for Perfetto or chrome://tracing.
package report

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/base/secret"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/store/record"
	"github.com/saggar-build/saggar/toolchain/plaintext"
)

// A step's output is cut to maxOutput, and once the report holds outputBudget,
// to smallOutput. A failed step is exempt from the budget.
const (
	maxOutput    = 64 << 10
	outputBudget = 8 << 20
	smallOutput  = 512
)

// Report is all that the page shows, and what "saggar report --json" prints.
// Times are seconds from the start of the build.
type Report struct {
	ID       string    `json:"id"`
	Command  string    `json:"command"`
	Cwd      string    `json:"cwd"`
	Host     string    `json:"host"`
	Start    time.Time `json:"start"`
	Seconds  float64   `json:"seconds"`
	Finished bool      `json:"finished"`
	ExitCode int       `json:"exit_code"`
	Torn     bool      `json:"torn"`
	// Steps are in the order in which they started.
	Steps []Step `json:"steps"`
	// CriticalPath indexes Steps: the chain that took longest, first to last.
	CriticalPath []int    `json:"critical_path"`
	Memory       []Sample `json:"memory"`
	Headers      []Header `json:"headers"`
}

// Step is one bar of the timeline.
type Step struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Kind is a driver's, or "known" or "opaque".
	Kind     string        `json:"kind"`
	Result   record.Result `json:"result"`
	ExitCode int           `json:"exit_code"`
	// Lane is a row in which it overlaps no other step.
	Lane         int     `json:"lane"`
	Start        float64 `json:"start"`
	Seconds      float64 `json:"seconds"`
	CPUSeconds   float64 `json:"cpu_seconds"`
	SavedSeconds float64 `json:"saved_seconds"`
	PeakMemory   int64   `json:"peak_memory"`
	Reason       string  `json:"reason"`
	// Cache says why the step missed the cache, or could not use it.
	Cache   string `json:"cache"`
	Command string `json:"command"`
	Output  string `json:"output"`
}

func (s *Step) end() float64 { return s.Start + s.Seconds }

// Sample is the sum of the running steps' peaks, from a moment until the next.
type Sample struct {
	At    float64 `json:"at"`
	Bytes int64   `json:"bytes"`
}

// New reads a record. It holds one step's inputs at a time.
func New(r *record.Record) *Report {
	// The page is passed on, so it is masked as an export is.
	secrets := secret.Environment().WithArgs(r.Args)
	report := &Report{
		ID: r.ID, Command: commandLine(secrets.MaskArgs(r.Args)), Cwd: r.Dir, Host: r.Host, Start: r.Start, Seconds: seconds(r.Duration),
		Finished: r.Finished, ExitCode: r.ExitCode, Torn: r.Torn, Steps: []Step{},
	}
	briefs := slices.SortedStableFunc(r.Steps(record.Brief), func(a, b *record.Step) int { return a.Start.Compare(b.Start) })
	chains, headers, printed := newChains(), newHeaderCosts(), 0
	for _, brief := range briefs {
		s := cmp.Or(r.Step(brief.ID), brief).Masked(secrets)
		limit := maxOutput
		if printed > outputBudget && s.Result != record.Failed {
			limit = smallOutput
		}
		step := Step{
			ID: s.ID, Name: shortened(s.Dir, s.Name()), Kind: s.KindName(), Result: s.Result, ExitCode: s.ExitCode,
			Start: seconds(max(0, s.Start.Sub(r.Start))), Seconds: seconds(s.Duration), CPUSeconds: seconds(s.CPU), SavedSeconds: seconds(s.Saved),
			PeakMemory: s.PeakMemory, Reason: s.Reason, Cache: cmp.Or(s.Opaque, s.Uncached, s.Missed), Command: s.Command, Output: excerpt(s, limit),
		}
		printed += len(step.Output)
		report.Steps, report.Seconds = append(report.Steps, step), max(report.Seconds, step.end())
		chains.add(s)
		headers.add(s)
	}
	assignLanes(report.Steps)
	report.CriticalPath, report.Memory, report.Headers = chains.longest(), memory(report.Steps), headers.costliest()
	return report
}

// seconds rounds to microseconds, which keeps the page small.
func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

// shortened leaves dir out of a path that lies in it.
func shortened(dir, path string) string {
	return strings.TrimPrefix(path, dir+string(filepath.Separator))
}

func commandLine(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return shell.QuotePOSIX(append([]string{filepath.Base(args[0])}, args[1:]...)...)
}

func excerpt(s *record.Step, limit int) string {
	if len(s.Output) <= limit {
		return plain(s.Output)
	}
	return plain(s.Output[:limit]) + "\n[saggar show " + s.ID + " prints the rest]"
}

// plain also drops the start of a sequence that an excerpt has cut short.
func plain(output []byte) string {
	return strings.ReplaceAll(plaintext.Uncoloured(string(output)), "\x1b", "")
}
