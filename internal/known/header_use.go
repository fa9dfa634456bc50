package known

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/cache"
	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/precompile"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/toolchain"
)

// shelved is a header that exists, and how it fits the step's source.
type shelved struct {
	precompile.Offer
	blob   cache.Blob
	fitKey digest.Digest
	fit    precompile.Fit
}

// pick chooses a header that exists already, and reports whether there was one.
func (h *headerJob) pick() bool {
	offers := h.offers()
	for _, offer := range offers {
		made := h.shelf.Find(offer.Key)
		// One that covers little must not keep a better one from being made.
		if made.Blob.Size == 0 || offer.Weight < offers[0].Weight/2 && h.refusal(&offers[0]) == "" {
			continue
		}
		if _, err := h.engine.Cache.Locate(made.Blob); err != nil {
			continue
		}
		s := &shelved{Offer: offer, blob: made.Blob}
		s.fitKey = precompile.Key("fit", h.surveyKey.String(), h.survey.Answers.String(), made.Blob.Digest.String())
		s.fit = precompile.Load[precompile.Fit](h.shelf, s.fitKey)
		if h.shelved, h.chosen = s, s.fit.Doubt == ""; !h.chosen {
			h.headerState.note = "none: " + s.fit.Doubt
		}
		return true
	}
	return false
}

// try shows that the whole source, as it is now, keeps its meaning after the chosen
// header. Nothing stored can stand in for that: the preprocessor goes by more than
// the files' content, as gcc's #pragma once does by their times.
func (h *headerJob) try(ctx context.Context) error {
	s := h.shelved
	if !h.surveyed {
		if err := h.resurvey(ctx); err != nil {
			return err
		}
	}
	at := slices.IndexFunc(h.survey.Offers, func(offer precompile.Offer) bool { return offer.Key == s.Key })
	if at < 0 {
		return errors.New("the preprocessor no longer finds the header fit for it")
	}
	s.Offer = h.survey.Offers[at]
	if use, planned := s.Commands[driver.Use], h.plans[0].Args; len(use) < len(planned) || !slices.Equal(use[:len(planned)], planned) {
		return errors.New("the driver's command for it is not the planned one")
	}
	return h.aside(ctx, "trial", listingMemory, func(a *action.Action, scratch string) error {
		_, verdict, _, err := h.withHeader(ctx, a, s, driver.Trial, scratch)
		if err != nil || verdict.Doubt == "" {
			return err
		}
		if !h.always() && ctx.Err() == nil && h.engine.Cache.Holds(s.blob) && h.sourceHeldStill() {
			// This spares later edits the survey and the trial.
			precompile.Save(h.shelf, s.fitKey, precompile.Fit{Doubt: verdict.Doubt})
		}
		return errors.New(verdict.Doubt)
	})
}

func (h *headerJob) sourceHeldStill() bool {
	return !slices.ContainsFunc(h.declared, func(input files.Sighting) bool {
		return input.Kind == files.File && files.Lstat(input.Path) != input.Stamp
	})
}

// withHeader runs a stage that reads the header. own are the header's files.
func (h *headerJob) withHeader(ctx context.Context, a *action.Action, s *shelved, stage driver.Stage, scratch string) (outcome *action.Outcome, verdict driver.Verdict, own []string, err error) {
	at := places{scratch: scratch}
	path, err := h.engine.Cache.Locate(s.blob)
	if err == nil {
		at.text, err = h.placeText(&s.Offer)
	}
	if err == nil {
		err = os.Symlink(path, filepath.Join(scratch, filepath.Base(s.Link)))
	}
	if err == nil {
		outcome, verdict, err = h.stage(ctx, *a, &s.Offer, stage, at)
	}
	return outcome, verdict, []string{path, at.text}, err
}

// launch executes the step's action, with a header if it has one. Either way the
// outcome is that of a plain compile.
func (w *work) launch(ctx context.Context, a *action.Action, r *run, rec *record.Step) (*action.Outcome, error) {
	h := w.header
	if w.headerState.stopLeaving(); h == nil {
		return w.engine.Executor.Execute(ctx, a)
	}
	if h.chosen {
		if err := h.try(ctx); err != nil {
			h.chosen, rec.Header = false, "none: "+err.Error()
		}
	}
	doubt := ""
	if h.chosen {
		var outcome *action.Outcome
		if outcome, doubt = h.use(ctx, a, r); doubt == "" {
			rec.Header = "used: "
			if w.headerState.made {
				rec.Header = "made: "
			}
			rec.Header += strings.Join(h.shelved.Includes, ", ")
			return outcome, nil
		}
		rec.Header = "none: " + doubt
		w.clearOutputs()
	}
	outcome, err := w.engine.Executor.Execute(ctx, a)
	if err == nil {
		h.learn(outcome, doubt)
	}
	return outcome, err
}

func (s *headerState) stopLeaving() {
	if s.arrived != nil {
		s.arrived()
	}
}

func (h *headerJob) use(ctx context.Context, a *action.Action, r *run) (outcome *action.Outcome, doubt string) {
	outcome, verdict, own, err := h.withHeader(ctx, a, h.shelved, driver.Use, r.scratch)
	for _, file := range verdict.Files {
		if err == nil {
			err = os.WriteFile(toolchain.Abs(h.dir, file.Path), file.Content, 0o666)
		}
	}
	if err != nil {
		return nil, "its header could not be used: " + cause(err).Error()
	}
	// The survey read what the header stands for. It is part of this run.
	outcome.Accesses = append(slices.DeleteFunc(outcome.Accesses, func(access action.Access) bool {
		return slices.ContainsFunc(own, func(path string) bool { return files.Within(path, access.Path) })
	}), h.accesses...)
	if outcome.Output = action.NewOutput(verdict.Output); verdict.Doubt == "" {
		r.started = h.since
	}
	return outcome, verdict.Doubt
}

// learn notes a plain compile, which followed a doubted one if doubt is set.
func (h *headerJob) learn(plain *action.Outcome, doubt string) {
	if plain.CPU >= precompile.Slow {
		precompile.Update(h.shelf, h.habitKey(), func(habit *precompile.Habit) { habit.Note(h.source()) })
	}
	s, noisy := h.shelved, plain.Output.Len() > 0
	switch {
	case s == nil || plain.ExitCode != 0 || !h.engine.Cache.Holds(s.blob) || !h.sourceHeldStill():
	case doubt != "" && !noisy && !h.messages.IsZero() && !s.fit.Excused:
		precompile.Save(h.shelf, h.messages, true)
		precompile.Save(h.shelf, s.fitKey, precompile.Fit{Excused: true})
	case doubt != "":
		// Otherwise each edit would be compiled twice.
		precompile.Save(h.shelf, s.fitKey, precompile.Fit{Doubt: doubt, Noisy: noisy})
	case s.fit.Noisy && !noisy:
		precompile.Save(h.shelf, s.fitKey, precompile.Fit{})
	}
}
