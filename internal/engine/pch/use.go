package pch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/localexec"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/toolchain"
)

// found is a header that exists, and how it fits the step's source.
type found struct {
	Offer
	blob   cache.Blob
	fitKey digest.Digest
	fit    Fit
}

// pick chooses a header that exists already, and reports whether there was one.
func (h *job) pick() bool {
	offers := h.offers()
	for _, offer := range offers {
		made := h.store.Find(offer.Key)
		// One that covers little must not keep a better one from being made.
		if made.Blob.Size == 0 || offer.Weight < offers[0].Weight/2 && h.refusal(&offers[0]) == "" {
			continue
		}
		if _, err := h.store.Cache.Locate(made.Blob); err != nil {
			continue
		}
		s := &found{Offer: offer, blob: made.Blob}
		s.fitKey = Key("fit", h.scanKey.String(), h.scan.Answers.String(), made.Blob.Digest.String())
		s.fit = Load[Fit](h.store, s.fitKey)
		if h.found, h.chosen = s, s.fit.Doubt == ""; !h.chosen {
			h.note = "none: " + s.fit.Doubt
		}
		return true
	}
	return false
}

// try shows that the whole source, as it is now, keeps its meaning after the chosen
// header. Nothing stored can stand in for that: the preprocessor goes by more than
// the files' content, as gcc's #pragma once does by their times.
func (h *job) try(ctx context.Context, grant *solve.Grant) error {
	s := h.found
	if !h.scanned {
		if err := h.rescan(ctx, grant); err != nil {
			return err
		}
	}
	at := slices.IndexFunc(h.scan.Offers, func(offer Offer) bool { return offer.Key == s.Key })
	if at < 0 {
		return errors.New("the preprocessor no longer finds the header fit for it")
	}
	s.Offer = h.scan.Offers[at]
	if use, planned := s.Commands[driver.Use], h.node.Plans[0].Args; len(use) < len(planned) || !slices.Equal(use[:len(planned)], planned) {
		return errors.New("the driver's command for it is not the planned one")
	}
	return h.preprocess(ctx, "trial", grant, func(a *action.Action, scratch string) error {
		_, verdict, _, err := h.withHeader(ctx, a, s, driver.Trial, scratch)
		if err != nil || verdict.Doubt == "" {
			return err
		}
		if !h.always() && ctx.Err() == nil && h.store.Cache.Holds(s.blob) && h.sourceHeldStill() {
			// This spares later edits the scan and the trial.
			Save(h.store, s.fitKey, Fit{Doubt: verdict.Doubt})
		}
		return errors.New(verdict.Doubt)
	})
}

func (h *job) sourceHeldStill() bool {
	return !slices.ContainsFunc(h.node.Declared, func(input files.FileState) bool {
		return input.Kind == files.File && files.Lstat(input.Path) != input.Stamp
	})
}

// withHeader runs a stage that reads the header. own are the header's files.
func (h *job) withHeader(ctx context.Context, a *action.Action, s *found, stage driver.Stage, scratch string) (outcome *action.Outcome, verdict driver.Verdict, own []string, err error) {
	at := places{scratch: scratch}
	path, err := h.store.Cache.Locate(s.blob)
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

// Run implements footprint.Executor.
func (c *Compile) Run(ctx context.Context, n *plan.Node, grant *solve.Grant) (*footprint.Run, error) {
	h := c.job
	if err := h.try(ctx, grant); err != nil {
		return nil, h.decline(err.Error(), 0)
	}
	run, err := localexec.Executor{Processes: h}.Run(ctx, n, grant)
	if err != nil {
		return nil, err
	}
	if c.note = "used: "; c.made {
		c.note = "made: "
	}
	c.note += strings.Join(h.found.Includes, ", ")
	run.Started = h.since
	return run, nil
}

func (h *job) decline(reason string, spent time.Duration) error {
	h.chosen, h.declined, h.note = false, true, "none: "+reason
	return &solve.Declined{CPU: spent}
}

// Execute runs the step's plain action with the header, and returns what the plain
// action would have.
func (h *job) Execute(ctx context.Context, a *action.Action) (*action.Outcome, error) {
	outcome, verdict, own, err := h.withHeader(ctx, a, h.found, driver.Use, a.Scratch)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for _, file := range verdict.Files {
		if err == nil {
			err = os.WriteFile(toolchain.Abs(h.node.Dir, file.Path), file.Content, 0o666)
		}
	}
	if err != nil {
		h.doubt = "its header could not be used: " + disk.Cause(err).Error()
		return nil, h.decline(h.doubt, 0)
	} else if h.doubt = verdict.Doubt; h.doubt != "" {
		return nil, h.decline(h.doubt, outcome.CPU)
	}
	// The scan read what the header stands for. It is part of this run.
	outcome.Accesses = append(slices.DeleteFunc(outcome.Accesses, func(access action.Access) bool {
		return slices.ContainsFunc(own, func(path string) bool { return files.Within(path, access.Path) })
	}), h.accesses...)
	outcome.Output = outcome.Output.Rewritten(verdict.Output)
	return outcome, nil
}

// Learn is told of the step's last run. A plain one that was slow counts towards a
// header, and one that followed a doubt shows what the header's messages were worth.
func (c *Compile) Learn(plain *footprint.Run) {
	h, doubt := c.job, c.doubt
	if h == nil || h.chosen {
		return
	}
	if plain.CPU >= Slow {
		Update(h.store, h.historyKey(), func(history *History) { history.Note(h.source()) })
	}
	s, noisy := h.found, plain.Output.Len() > 0
	switch {
	case s == nil || plain.ExitCode != 0 || !h.store.Cache.Holds(s.blob) || !h.sourceHeldStill():
	case doubt != "" && !noisy && !h.messages.IsZero() && !s.fit.Spurious:
		Save(h.store, h.messages, true)
		Save(h.store, s.fitKey, Fit{Spurious: true})
	case doubt != "":
		// Otherwise each edit would be compiled twice.
		Save(h.store, s.fitKey, Fit{Doubt: doubt, Noisy: noisy})
	case s.fit.Noisy && !noisy:
		Save(h.store, s.fitKey, Fit{})
	}
}
