package format

import (
	"fmt"
	"io"
	"strings"

	"github.com/saggar-build/saggar/internal/base/terminal"
	"github.com/saggar-build/saggar/internal/inspect/replay"
	"github.com/saggar-build/saggar/internal/store/record"
)

// AnnounceReplay says what is about to run. For a bundle, which someone else may
// have made, that is its whole command and environment.
func AnnounceReplay(to io.Writer, s *replay.Subject) {
	w := terminal.NewWriter(to, terminal.Plain)
	defer w.Close()
	if !s.Foreign {
		fmt.Fprintf(w, "saggar: replaying %s, step %s of %s\n", stepName(s.Step), s.ID, timestamp(s.Start))
		return
	}
	fmt.Fprintf(w, "saggar: the bundle runs this, in a copy of %s:\n", quote(s.Dir))
	for i, command := range s.Commands {
		fmt.Fprintf(w, "  %s\n", commandText(command))
		if len(s.Fallback[i]) > 0 {
			added := each(s.Fallback[i], func(arg string) string { return strings.ReplaceAll(arg, replay.RootMark, "COPY") })
			fmt.Fprintf(w, "  and, if its paths have to be moved, %s\n", quoteAll(added))
		}
	}
	fmt.Fprintf(w, "  with %s\n", strings.Join(each(s.Env, assignment), " "))
}

// Replay is the end of a replay.
type Replay struct {
	Step   *record.Step
	Report *replay.Report
	// Output is what the step printed. The text leaves it out.
	Output []byte
}

// Text says whether the outcome matched.
func (r Replay) Text(w io.Writer) {
	if r.Report.Folder != "" {
		fmt.Fprintf(w, "saggar: the step's folder is kept at %s\n", quote(r.Report.Folder))
	}
	runs := 0
	for _, o := range r.Report.Outcomes {
		runs += o.Runs
	}
	for _, o := range r.Report.Outcomes {
		if o.Verdict != "" {
			fmt.Fprintf(w, "saggar: the outcome %s%s: %s\n",
				map[bool]string{true: "matched", false: "differed"}[o.Matched], when(runs > 1, fmt.Sprintf(" in %d of %d runs", o.Runs, runs)), o.Verdict)
		}
	}
}

// ReplayJSON is what "saggar replay" prints.
type ReplayJSON struct {
	ID       string              `json:"id"`
	Outputs  []string            `json:"outputs"`
	ExitCode int                 `json:"exit_code"`
	Matched  bool                `json:"matched"`
	Outcomes []ReplayOutcomeJSON `json:"outcomes"`
	Output   string              `json:"output"`
	// Mounted is false where the step's paths were moved to a scratch folder.
	Mounted bool `json:"mounted"`
	// Kept is the step's folder, if --keep asked for it.
	Kept string `json:"kept"`
}

// ReplayOutcomeJSON is a replay.Outcome.
type ReplayOutcomeJSON struct {
	Runs     int    `json:"runs"`
	ExitCode int    `json:"exit_code"`
	Signal   string `json:"signal"`
	Matched  bool   `json:"matched"`
	Verdict  string `json:"verdict"`
}

// JSON returns the shape for scripts.
func (r Replay) JSON() any {
	return ReplayJSON{
		ID: r.Step.ID, Outputs: orEmpty(r.Step.Outputs), ExitCode: r.Report.ExitCode(), Matched: r.Report.Matched(),
		Output: string(r.Output), Mounted: r.Report.Mounted, Kept: r.Report.Folder,
		Outcomes: each(r.Report.Outcomes, func(o replay.Outcome) ReplayOutcomeJSON {
			return ReplayOutcomeJSON{Runs: o.Runs, ExitCode: o.ExitCode, Signal: o.Signal, Matched: o.Matched, Verdict: o.Verdict}
		}),
	}
}
