package runner

import (
	"errors"
	"strings"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/secret"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/engine"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/store/record"
	"github.com/saggar-build/saggar/toolchain"
)

// newRecord makes a step's record from its result. err is why it could not be run.
func (s *Session) newRecord(job *schedule.Job, began time.Time, r *engine.Result, err error) *record.Step {
	rec := &record.Step{
		Rule: job.Recipe.Rule, Description: job.Recipe.Description, Command: job.Recipe.Command,
		Outputs: job.Outputs, Sources: job.Inputs, Dir: s.dir, Reason: job.Reason, Start: began.Add(r.Waited),
		Targets: job.Recipe.Targets, After: job.After,
		Key: r.Key, Missed: r.Missed, Uncached: r.Uncached, Header: r.Header,
		Inputs: files.Entries(r.Inputs), Products: files.Entries(r.Products), Prepared: s.responseFile(job.Recipe.ResponseFile, job.Recipe.ResponseContent),
	}
	if r.Opaque != nil {
		rec.Opaque, rec.Env, rec.Tracking = r.Opaque.Reason, s.buildVariables(), record.Declared
	} else if r.Node != nil {
		describePlan(rec, r)
	}
	if r.Run != nil {
		describeRun(rec, r.Run)
		rec.Offline = r.Run.Action.Offline && s.executor.Features().Offline == nil
	}
	for _, a := range r.Actions {
		rec.CPU, rec.PeakMemory = rec.CPU+a.CPU, max(rec.PeakMemory, a.PeakMemory)
		if r.Opaque == nil {
			rec.Actions = append(rec.Actions, record.Action{Name: a.Name, Result: string(a.Result), Start: a.Start, Duration: a.Duration, CPU: a.CPU, PeakMemory: a.PeakMemory})
		}
	}
	if rec.Duration = time.Since(rec.Start); r.Hit != nil {
		rec.Result, rec.PeakMemory, rec.Saved = record.Cached, r.Hit.PeakMemory, max(0, r.Hit.Duration-rec.Duration)
	}
	if err != nil {
		rec.Result, rec.ExitCode = record.Failed, 1
		if _, missing := errors.AsType[*plan.MissingTool](err); missing {
			// As a shell has it.
			rec.ExitCode = 127
		}
	}
	rec.Output, _ = r.Output.Bytes()
	if cancelled, ok := errors.AsType[*action.CancelledError](err); ok {
		rec.Output = cancelled.Printed
	}
	return rec
}

func (s *Session) responseFile(path, content string) []driver.File {
	if path == "" {
		return nil
	}
	return []driver.File{{Path: toolchain.Abs(s.dir, path), Content: []byte(content)}}
}

func describePlan(rec *record.Step, r *engine.Result) {
	n := r.Node
	rec.Commands, rec.Pinned, rec.Roots = commands(n.Commands), n.Sealed, n.Roots
	if rec.Bound = r.Bound.Union(n.Visible); len(n.Mapping) == 0 {
		rec.Bound = n.Roots
	}
	for _, entry := range n.Env.Keyed {
		name, _, _ := strings.Cut(entry, "=")
		rec.Keyed = append(rec.Keyed, name)
	}
	if rec.Env = n.Env.All; !n.Sealed {
		rec.Env = record.BuildVariables(rec.Env)
	}
	for _, declared := range n.Declared {
		// An output that the step updates is an input as it was before.
		if r.Run == nil && r.Hit == nil || n.Output(declared.Path) != nil {
			rec.Inputs = append(rec.Inputs, declared.Entry)
		}
	}
	switch {
	case n.Observe && (r.Run == nil || r.Run.Observed || r.Failed()):
		rec.Tracking = record.Observed
	case n.IsScript():
		rec.Tracking = record.Declared
	default:
		rec.Tracking = record.Accounted
	}
	for i, c := range n.Calls {
		rec.Kind = n.Plans[i].Kind
		rec.Tools = append(rec.Tools, record.Tool{
			Driver: c.Tool.Driver, Family: c.Tool.Family, Path: c.Tool.Path, Version: c.Tool.Version, Digest: c.Tool.Digest, Files: c.Tool.Entries,
		})
		if r.Run == nil {
			// A replay has to write them.
			rec.Prepared = append(rec.Prepared, n.Plans[i].Files...)
		}
	}
}

func describeRun(rec *record.Step, run *footprint.Run) {
	rec.Commands, rec.Prepared = commands(run.Action.Commands), append(rec.Prepared, run.Prepared...)
	if rec.Scratch = run.Scratch; rec.Opaque == "" {
		rec.Env = plan.InScratch(rec.Env, run.Scratch)
	}
	rec.Threads, rec.Confined, rec.ExitCode, rec.Signal = run.Threads, run.Action.Confine != nil, run.ExitCode, run.Signal
	switch {
	case run.ExitCode != 0:
		rec.Result = record.Failed
	case run.Remote:
		rec.Result = record.Remote
	default:
		rec.Result = record.Ran
	}
}

func commands(planned []action.Command) []record.Command {
	recorded := make([]record.Command, len(planned))
	for i, command := range planned {
		recorded[i] = record.Command{Path: command.Path, Args: command.Args, Dir: command.Dir}
	}
	return recorded
}

// secretsOf returns those of the build so far, and those that a node is given.
func (s *Session) secretsOf(n *plan.Node) *secret.Set {
	inv, env := n.Invocation, n.Env.All
	if !n.Sealed {
		env = record.BuildVariables(env)
	}
	return s.record.SecretsOf(&record.Step{
		Command: inv.Command, Commands: commands(n.Commands), Dir: s.dir, Env: env, Prepared: s.responseFile(inv.ResponseFile, inv.ResponseContent),
	})
}
