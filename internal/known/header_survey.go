package known

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/budget"
	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/precompile"
	"github.com/saggar-build/saggar/internal/schedule"
	"github.com/saggar-build/saggar/toolchain"
)

// listingMemory is the likely peak of a preprocessor.
const listingMemory = 256 << 20

// loadSurvey leaves the survey empty if there can be none. Its error ends the step.
func (h *headerJob) loadSurvey(ctx context.Context) error {
	parts := []string{h.family.String(), h.dir, h.question.Project, string(h.outline.Lead)}
	h.surveyKey, h.since = precompile.Key("survey", slices.Concat(parts, h.plans[0].Args, h.outline.Survey)...), time.Now()
	h.survey = precompile.Load[precompile.Survey](h.shelf, h.surveyKey)
	if len(h.survey.Probes) > 0 && answersDigest(h.engine.Reader.LookAll(h.survey.Probes)) == h.survey.Answers {
		return nil
	}
	err := h.resurvey(ctx)
	if err == nil {
		precompile.Save(h.shelf, h.surveyKey, h.survey)
	}
	return h.excuse(ctx, err)
}

// resurvey preprocesses the source as it is now.
func (h *headerJob) resurvey(ctx context.Context) error {
	h.survey, h.since = precompile.Survey{}, time.Now()
	return h.aside(ctx, "survey", listingMemory, func(a *action.Action, scratch string) error {
		return h.runSurvey(ctx, a, scratch)
	})
}

// isFatal picks out the errors that mean that the step is not to run.
func isFatal(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, schedule.ErrWithdrawn)
}

// excuse turns any other error into the reason for a plain compile.
func (h *headerJob) excuse(ctx context.Context, err error) error {
	if err == nil || isFatal(ctx, err) {
		return err
	}
	h.headerState.note = "none: " + err.Error()
	return nil
}

func answersDigest(answers []files.Sighting) digest.Digest {
	k := newKeyWriter()
	for i := range answers {
		k.entry(answers[i].Path, &answers[i].Entry)
	}
	return k.digest()
}

// aside gives work an action like the step's own, but with no arguments yet, a
// scratch folder, and its share of memory.
func (h *headerJob) aside(ctx context.Context, what string, memory int64, work func(a *action.Action, scratch string) error) error {
	share := h.held.share
	if share == nil {
		var err error
		need := budget.Need{Output: h.me.Output + " (" + what + ")", Rule: "precompiled header's " + what, Estimate: memory}
		if share, err = h.engine.Budget.Admit(ctx, h.job.Slot, need); err != nil {
			return err
		}
		h.waited += share.Waited
		defer share.Release()
	}
	scratch, err := h.engine.NewScratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	return work(&action.Action{Commands: slices.Clone(h.commands), Env: inScratch(h.env.all, scratch), Offline: true, Started: share.Started}, scratch)
}

func (h *headerJob) runSurvey(ctx context.Context, a *action.Action, scratch string) (err error) {
	plan := h.plans[0]
	a.Commands[0].Args, a.Observe = inScratch(h.outline.Survey, scratch), true
	a.Env = toolchain.Setenv(a.Env, h.outline.Env...)
	r := &run{started: time.Now(), scratch: scratch}
	if r.Outcome, err = h.engine.Executor.Execute(ctx, a); err != nil {
		return err
	}
	defer r.Output.Close()
	if r.ExitCode != 0 {
		return errors.New("it could not be preprocessed")
	} else if !r.Observed {
		return errUnobserved
	}
	printed, _ := r.Output.Bytes()
	offered, err := h.precompiler.Propose(ctx, driver.ProposeRequest{HeaderRequest: h.question, Scratch: scratch, Output: printed})
	if err != nil {
		return err
	}
	var survey precompile.Survey
	for _, header := range offered {
		switch {
		case len(header.Includes) == 0:
		case header.Refusal != "":
			survey.Offers = append(survey.Offers, precompile.Offer{Header: header})
		default:
			survey.Offers = append(survey.Offers, precompile.Offer{Header: header, Key: h.headerKey(&header)})
		}
	}
	// This comes last, so that it notices any change to what the driver has read.
	h.account(ctx, r, &h.calls[0], planInScratch(plan, scratch), a.Env)
	seen := h.gather(r)
	if reason := cmp.Or(seen.unsteady, r.unaccounted); reason != "" {
		return errors.New(reason)
	}
	// The offers depend only on the source's lead, and that is in the key.
	source := files.NewSetIn(h.dir).Add(toolchain.Abs(h.dir, plan.Source), files.Content)
	inputs := slices.DeleteFunc(seen.inputs, func(input files.Sighting) bool { return files.Same(input.Path, source) })
	for i := range inputs {
		survey.Probes = append(survey.Probes, inputs[i].Probe)
	}
	survey.Answers = answersDigest(inputs)
	h.accesses = slices.DeleteFunc(r.Accesses, func(access action.Access) bool { return r.ignores(access.Path) })
	h.survey, h.surveyed = survey, true
	return nil
}

// headerKey has the files' real paths, which a header records, and their content.
func (h *headerJob) headerKey(header *driver.Header) digest.Digest {
	set := files.NewSetIn(h.dir)
	for _, file := range header.Files {
		set.Add(toolchain.Abs(h.dir, file), files.Content)
	}
	for _, program := range h.plans[0].Programs {
		set.Add(program.Path, files.Content)
	}
	return precompile.Key("header", h.family.String(), header.Identity, answersDigest(h.engine.Reader.Answer(set)).String())
}

// places are the real paths for a header's placeholders.
type places struct{ scratch, text, output string }

// stage runs one of a header's commands, as a variant of a, and has it judged.
func (h *headerJob) stage(ctx context.Context, a action.Action, offer *precompile.Offer, stage driver.Stage, at places) (*action.Outcome, driver.Verdict, error) {
	a.Commands, a.Env = slices.Clone(a.Commands), toolchain.Setenv(a.Env, h.outline.Env...)
	a.Commands[0].Args = nil
	fill := strings.NewReplacer(driver.Scratch, at.scratch, driver.HeaderText, at.text, driver.HeaderOutput, at.output)
	for _, arg := range offer.Commands[stage] {
		a.Commands[0].Args = append(a.Commands[0].Args, fill.Replace(arg))
	}
	if len(a.Commands[0].Args) == 0 {
		return nil, driver.Verdict{}, errors.New("the driver gave no command for its " + string(stage))
	}
	outcome, err := h.engine.Executor.Execute(ctx, &a)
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
		if h.messages = precompile.Key("spurious", offer.Key.String(), string(printed)); precompile.Load[bool](h.shelf, h.messages) {
			printed = nil
		}
	}
	verdict, err := h.precompiler.Judge(ctx, driver.JudgeRequest{
		HeaderRequest: h.question, Header: offer.Header, Stage: stage, Scratch: at.scratch, TextPath: at.text, ExitCode: outcome.ExitCode, Output: printed,
	})
	return outcome, verdict, err
}
