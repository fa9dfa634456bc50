// Package localexec runs a node's plain commands on this machine.
package localexec

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain"
)

// Executor is a footprint.Executor that has an action.Executor start the processes.
type Executor struct{ Processes action.Executor }

// Request is what a node's commands take of this machine, by their drivers' estimates.
func Request(ctx context.Context, n *plan.Node, processors int) solve.Request {
	request := solve.Request{Name: n.Name, Rule: n.Invocation.Rule}
	for i := range n.Calls {
		estimator, ok := n.Calls[i].Driver().(driver.Estimator)
		if !ok {
			continue
		}
		if estimate, err := estimator.Estimate(ctx, n.Request(i)); err == nil {
			request.Estimate, request.Threads = max(request.Estimate, estimate.Memory), max(request.Threads, estimate.Threads)
			if len(n.Calls) == 1 && estimate.ThreadOption != "" {
				request.MostThreads, request.ThreadOption = min(estimate.MostThreads, processors), estimate.ThreadOption
			}
		}
	}
	return request
}

// Run implements footprint.Executor.
func (e Executor) Run(ctx context.Context, n *plan.Node, grant *solve.Grant) (*footprint.Run, error) {
	scratch, err := n.Planner.NewScratch()
	if err != nil {
		return nil, &plan.Opaque{Reason: "it has no temporary folder: " + err.Error(), Transient: true}
	}
	defer os.RemoveAll(scratch)
	a := &action.Action{
		Commands: slices.Clone(n.Commands), Env: plan.InScratch(n.Env.All, scratch), Scratch: scratch, Started: grant.Started,
		Observe: n.Observe, Offline: n.Offline(), AnyProgram: n.IsScript() || n.UnknownCode != "",
	}
	r, plans := &footprint.Run{Action: a, Scratch: scratch}, slices.Clone(n.Plans)
	for i := range plans {
		plans[i] = plan.Place(plans[i], scratch)
		a.Commands[i].Args, r.Prepared = plans[i].Args, append(r.Prepared, plans[i].Files...)
	}
	if err := plan.WriteFiles(r.Prepared); err != nil {
		return nil, &plan.Opaque{Reason: err.Error(), Transient: true}
	}
	if n.Planner.Settings.Hermetic == config.HermeticStrict {
		a.Confine, a.Env = n.Confinement(scratch), toolchain.Setenv(a.Env, plan.NoBytecode)
	}
	if option := grant.Request.ThreadOption; option != "" && grant.Threads > 1 {
		r.Threads = grant.Threads
		a.Commands[0].Args = append(slices.Clip(a.Commands[0].Args), option+strconv.Itoa(r.Threads))
	}

	r.Started = time.Now()
	if r.Outcome, err = e.execute(ctx, n, a, grant); err != nil {
		return nil, err
	}
	grant.Learn(r.PeakMemory, r.ExitCode != 0)
	if r.Privileged != "" {
		r.Output.Close()
		return nil, n.StoppedForPrivileges(r.Privileged)
	}
	if n.Observe && !r.Observed && r.ExitCode == 0 {
		n.ObservationGaveOut(r.Accesses)
		r.Uncacheable = plan.ErrUnobserved.Error()
	}
	r.Output, r.Killed = cmp.Or(r.Output, action.NewOutput(nil)), killed(r.Outcome)
	for i := range plans[:min(r.Ran, len(plans))] {
		r.Account(ctx, n, i, plans[i], a.Env)
	}
	plan.ReportViolations(r.Outcome)
	return r, nil
}

// execute lets the commands be stopped for memory if nothing could tell that from a
// later start: the step is sealed, and updates no file in place. A script may do
// anything, so only a limit that the user has set stops one.
func (e Executor) execute(ctx context.Context, n *plan.Node, a *action.Action, grant *solve.Grant) (*action.Outcome, error) {
	if !n.Sealed || grant.Request.Alone || n.UpdatesAny() || n.IsScript() && n.Planner.Settings.Memory == 0 {
		return e.Processes.Execute(ctx, a)
	}
	stoppable, end := grant.Stoppable(ctx)
	outcome, err := e.Processes.Execute(stoppable, a)
	least := end()
	if least == 0 || ctx.Err() != nil {
		return outcome, err
	}
	// A command that is told to stop may exit 0 with its work half done.
	if outcome != nil {
		outcome.Output.Close()
	}
	n.ClearOutputs()
	return nil, &solve.Stopped{Least: least}
}

// killed reports whether SIGKILL ended a command, or one that its shell reports on.
// A mistake costs one more run of a step that has failed.
func killed(outcome *action.Outcome) bool {
	const bySIGKILL = 128 + 9
	if outcome.ExitCode == 0 {
		return false
	}
	printed, _ := outcome.Output.Bytes()
	return outcome.ExitCode == bySIGKILL || bytes.Contains(printed, []byte("Killed\n"))
}
