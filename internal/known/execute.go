package known

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/config"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/toolchain"
)

// run is one execution of a step, with its drivers' accounts.
type run struct {
	*action.Outcome
	started time.Time
	// scratch is the real path of the private folder, which is gone by now.
	scratch string
	// reads, absent and writes are absolute.
	reads, absent, writes []string
	uncacheable           string
	// unaccounted says why a driver gave no account.
	unaccounted string
	// visible and bound are as in a driver.Account.
	visible []driver.Root
	bound   bool
}

// preflight prints what the drivers foresee going wrong.
func (w *work) preflight(ctx context.Context) {
	for i := range w.calls {
		d, _ := w.calls[i].tool.Open()
		if checker, ok := d.(driver.Checker); ok {
			// A check that fails is no reason to hold up the step.
			problems, _ := checker.Check(ctx, w.request(&w.calls[i]))
			for _, problem := range problems {
				w.engine.Notify(fmt.Sprintf("warning: %s; %s", problem.Cause, problem.Remedy))
			}
		}
	}
}

func (w *work) execute(ctx context.Context, rec *record.Step) (*run, error) {
	if w.abroad.placed {
		return w.executeAbroad(ctx, rec)
	}
	scratch, err := w.engine.NewScratch()
	if err != nil {
		return nil, &Opaque{Reason: "it has no temporary folder: " + err.Error(), Transient: true}
	}
	defer os.RemoveAll(scratch)
	a := &action.Action{Commands: slices.Clone(w.commands), Env: inScratch(w.env.all, scratch), Observe: w.observe, Offline: w.offline()}
	a.AnyProgram = w.isScript() || w.unknownCode != ""
	plans := slices.Clone(w.plans)
	for i := range plans {
		plans[i] = planInScratch(plans[i], scratch)
		a.Commands[i].Args = plans[i].Args
		for _, file := range plans[i].Files {
			if err := os.WriteFile(file.Path, file.Content, 0o600); err != nil {
				return nil, &Opaque{Reason: err.Error(), Transient: true}
			}
			rec.Prepared = append(rec.Prepared, file)
		}
	}
	if w.engine.Settings.Hermetic == config.HermeticStrict {
		a.Confine = w.confinement(scratch)
	}
	w.held.apply(a, rec)
	rec.Commands, rec.Env, rec.Scratch = record.Commands(a.Commands), inScratch(rec.Env, scratch), scratch
	rec.Offline, rec.Confined = a.Offline && w.engine.Features().Offline == nil, a.Confine != nil

	r := &run{started: time.Now(), scratch: scratch}
	if r.Outcome, err = w.launchInMemory(ctx, a, r, rec); err != nil {
		return nil, err
	}
	w.held.share.Learn(r.PeakMemory, r.ExitCode != 0)
	if r.Privileged != "" {
		r.Output.Close()
		return nil, w.stoppedForPrivileges(r.Privileged)
	}
	if w.observe && !r.Observed && r.ExitCode == 0 {
		w.observationGaveOut(r, rec)
	}
	if r.Output == nil {
		r.Output = action.NewOutput(nil)
	}
	rec.Signal, rec.CPU, rec.PeakMemory = r.Signal, r.CPU, r.PeakMemory
	for i := range plans[:min(r.Ran, len(plans))] {
		w.account(ctx, r, &w.calls[i], plans[i], a.Env)
	}
	ReportViolations(r.Outcome)
	return r, nil
}

// NewScratch makes a step's private temporary folder, and returns its real path.
func (e *Engine) NewScratch() (string, error) {
	scratch, err := os.MkdirTemp("", "saggar-")
	if err != nil {
		// Compilers too turn to the current folder when TMPDIR is unusable.
		if scratch, err = os.MkdirTemp(e.Dir, ".saggar_tmp-"); err != nil {
			return "", err
		}
	}
	if scratch, err = filepath.Abs(scratch); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(scratch)
}

func inScratch(texts []string, scratch string) []string {
	replaced := make([]string, len(texts))
	for i, text := range texts {
		replaced[i] = strings.ReplaceAll(text, driver.Scratch, scratch)
	}
	return replaced
}

func planInScratch(plan driver.Plan, scratch string) driver.Plan {
	plan.Args, plan.Env, plan.Files = inScratch(plan.Args, scratch), inScratch(plan.Env, scratch), slices.Clone(plan.Files)
	for i, file := range plan.Files {
		both := inScratch([]string{file.Path, string(file.Content)}, scratch)
		plan.Files[i] = driver.File{Path: both[0], Content: []byte(both[1])}
	}
	return plan
}

func (w *work) account(ctx context.Context, r *run, c *call, plan driver.Plan, env []string) {
	printed, whole := r.Output.Bytes()
	plan.UnknownCode = cmp.Or(plan.UnknownCode, w.unknownCode)
	request := driver.AccountRequest{
		Tool: c.tool.Tool, Plan: plan, Command: driver.Command{Args: plan.Args, Dir: w.dir, Env: env},
		Scratch: r.scratch, ExitCode: r.ExitCode, Output: printed, Observed: w.observe && (r.Observed || r.ExitCode != 0),
	}
	if plan.Relocated {
		request.Roots = w.roots
	}
	for _, access := range r.Accesses {
		if access.Found && access.Use&(action.Read|action.Written) == action.Read && !r.ignores(access.Path) {
			request.Reads = append(request.Reads, access.Path)
		}
	}
	request.ClockUnread = request.Observed && plan.Source != "" && clockUnread(r.Accesses, env)
	d, err := c.tool.Open()
	var account driver.Account
	if err == nil {
		account, err = d.Account(ctx, request)
	}
	if err != nil {
		r.unaccounted = w.engine.driverFailed(err).Reason
		account.Uncacheable = r.unaccounted
	}
	absolute := func(paths, more []string) []string {
		for _, path := range more {
			paths = append(paths, toolchain.Abs(w.dir, path))
		}
		return paths
	}
	r.reads, r.absent, r.writes = absolute(r.reads, account.Reads), absolute(r.absent, account.Absent), absolute(r.writes, account.Writes)
	r.uncacheable = cmp.Or(r.uncacheable, account.Uncacheable)
	r.visible, r.bound = append(r.visible, account.Visible...), r.bound || account.Bound
	if account.Rewritten && whole {
		r.Output = action.NewOutput(account.Output)
	}
}
