package pch

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/resultcache"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain"
)

// listingMemory is the likely peak of a preprocessor.
const listingMemory = 256 << 20

// loadScan leaves the scan empty if there can be none. Its error ends the step.
func (h *job) loadScan(ctx context.Context, admitted bool) error {
	parts := []string{h.family.String(), h.node.Dir, h.question.Project, string(h.outline.Lead)}
	h.scanKey, h.since = Key("scan", slices.Concat(parts, h.node.Plans[0].Args, h.outline.Survey)...), time.Now()
	h.scan = Load[Scan](h.store, h.scanKey)
	if len(h.scan.Probes) > 0 && resultcache.DigestOf(h.node.Planner.Reader.LookAll(h.scan.Probes)) == h.scan.Answers {
		return nil
	}
	if admitted {
		// A step that holds memory must not wait for more.
		h.scan = Scan{}
		return nil
	}
	err := h.rescan(ctx, nil)
	if err == nil {
		Save(h.store, h.scanKey, h.scan)
	}
	return h.fallBack(ctx, err)
}

// rescan preprocesses the source as it is now.
func (h *job) rescan(ctx context.Context, grant *solve.Grant) error {
	h.scan, h.since = Scan{}, time.Now()
	return h.preprocess(ctx, "scan", grant, func(a *action.Action, scratch string) error { return h.runScan(ctx, a, scratch) })
}

// fallBack turns an error into the reason for a plain compile, unless it means that
// the step is not to run.
func (h *job) fallBack(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, solve.ErrWithdrawn) {
		return err
	}
	h.note = "none: " + err.Error()
	return nil
}

func (h *job) request(what string, memory int64) solve.Request {
	return solve.Request{Name: h.me.Output + " (" + what + ")", Rule: "precompiled header's " + what, Estimate: memory}
}

// preprocess solves work that runs the preprocessor, in the step's grant if it has one.
func (h *job) preprocess(ctx context.Context, what string, grant *solve.Grant, work func(a *action.Action, scratch string) error) (err error) {
	solving := h.solver.SolveWithin(ctx, grant, &solve.Uncached{
		Title: "header " + what, Needs: h.request(what, listingMemory),
		Run: func(_ context.Context, grant *solve.Grant) (outcome solve.Outcome, _ error) {
			outcome, err = h.inScratch(grant, work)
			return outcome, nil
		},
	})
	return cmp.Or(solving, err)
}

// inScratch gives work an action like the step's own, and a scratch folder.
func (h *job) inScratch(grant *solve.Grant, work func(a *action.Action, scratch string) error) (solve.Outcome, error) {
	scratch, err := h.node.Planner.NewScratch()
	if err != nil {
		return solve.Outcome{}, err
	}
	defer os.RemoveAll(scratch)
	h.spent = solve.Outcome{}
	err = work(&action.Action{Commands: slices.Clone(h.node.Commands), Env: plan.InScratch(h.node.Env.All, scratch), Offline: true, Started: grant.Started}, scratch)
	return h.spent, err
}

// execute adds what a command took to the work's outcome.
func (h *job) execute(ctx context.Context, a *action.Action) (*action.Outcome, error) {
	outcome, err := h.headers.Processes.Execute(ctx, a)
	if err == nil {
		h.spent.CPU, h.spent.PeakMemory = h.spent.CPU+outcome.CPU, max(h.spent.PeakMemory, outcome.PeakMemory)
	}
	return outcome, err
}

func (h *job) runScan(ctx context.Context, a *action.Action, scratch string) (err error) {
	planned := h.node.Plans[0]
	a.Commands[0].Args, a.Observe = plan.InScratch(h.outline.Survey, scratch), true
	a.Env = toolchain.Setenv(a.Env, h.outline.Env...)
	r := &footprint.Run{Started: time.Now(), Scratch: scratch}
	if r.Outcome, err = h.execute(ctx, a); err != nil {
		return err
	}
	defer r.Output.Close()
	if r.ExitCode != 0 {
		return errors.New("it could not be preprocessed")
	} else if !r.Observed {
		return plan.ErrUnobserved
	}
	printed, _ := r.Output.Bytes()
	offered, err := h.precompiler.Propose(ctx, driver.ProposeRequest{HeaderRequest: h.question, Scratch: scratch, Output: printed})
	if err != nil {
		return err
	}
	var scan Scan
	for _, header := range offered {
		switch {
		case len(header.Includes) == 0:
		case header.Refusal != "":
			scan.Offers = append(scan.Offers, Offer{Header: header})
		default:
			scan.Offers = append(scan.Offers, Offer{Header: header, Key: h.headerKey(&header)})
		}
	}
	// This comes last, so that it notices any change to what the driver has read.
	r.Account(ctx, h.node, 0, plan.Place(planned, scratch), a.Env)
	seen := h.tracker.Gather(h.node, r)
	if reason := cmp.Or(seen.Changed, r.Unaccounted); reason != "" {
		return errors.New(reason)
	}
	// The offers depend only on the source's lead, and that is in the key.
	source := files.NewSetIn(h.node.Dir).Add(toolchain.Abs(h.node.Dir, planned.Source), files.Content)
	inputs := slices.DeleteFunc(seen.Inputs, func(input files.FileState) bool { return files.Same(input.Path, source) })
	for i := range inputs {
		scan.Probes = append(scan.Probes, inputs[i].Probe)
	}
	scan.Answers = resultcache.DigestOf(inputs)
	h.accesses = slices.DeleteFunc(r.Accesses, func(access action.Access) bool { return r.Ignores(access.Path) })
	h.scan, h.scanned = scan, true
	return nil
}

// headerKey has the files' real paths, which a header records, and their content.
func (h *job) headerKey(header *driver.Header) digest.Digest {
	set := files.NewSetIn(h.node.Dir)
	for _, file := range header.Files {
		set.Add(toolchain.Abs(h.node.Dir, file), files.Content)
	}
	for _, program := range h.node.Plans[0].Programs {
		set.Add(program.Path, files.Content)
	}
	return Key("header", h.family.String(), header.Identity, resultcache.DigestOf(h.node.Planner.Reader.Answer(set)).String())
}

// places are the real paths for a header's placeholders.
type places struct{ scratch, text, output string }

// stage runs one of a header's commands, as a variant of a, and has it judged.
func (h *job) stage(ctx context.Context, a action.Action, offer *Offer, stage driver.Stage, at places) (*action.Outcome, driver.Verdict, error) {
	a.Commands, a.Env = slices.Clone(a.Commands), toolchain.Setenv(a.Env, h.outline.Env...)
	a.Commands[0].Args = nil
	fill := strings.NewReplacer(driver.Scratch, at.scratch, driver.HeaderText, at.text, driver.HeaderOutput, at.output)
	for _, arg := range offer.Commands[stage] {
		a.Commands[0].Args = append(a.Commands[0].Args, fill.Replace(arg))
	}
	if len(a.Commands[0].Args) == 0 {
		return nil, driver.Verdict{}, errors.New("the driver gave no command for its " + string(stage))
	}
	outcome, err := h.execute(ctx, &a)
	if err != nil {
		return nil, driver.Verdict{}, err
	}
	printed, whole := outcome.Output.Bytes()
	outcome.Output.Close()
	if !whole {
		return outcome, driver.Verdict{Doubt: "it printed too much"}, nil
	}
	if stage == driver.Use && outcome.ExitCode == 0 && len(printed) > 0 {
		// A plain compile may have shown that these very messages are the header's doing.
		if h.messages = Key("spurious", offer.Key.String(), string(printed)); Load[bool](h.store, h.messages) {
			printed = nil
		}
	}
	verdict, err := h.precompiler.Judge(ctx, driver.JudgeRequest{
		HeaderRequest: h.question, Header: offer.Header, Stage: stage, Scratch: at.scratch, TextPath: at.text, ExitCode: outcome.ExitCode, Output: printed,
	})
	return outcome, verdict, err
}
