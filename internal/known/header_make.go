package known

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/precompile"
	"github.com/saggar-build/saggar/internal/schedule"
)

// retryAfter is when to try again a header whose making failed, perhaps for want
// of memory or space.
const retryAfter = 24 * time.Hour

// provide makes a header if that will pay, or waits for a step that is making it.
// It reports whether it did either.
func (h *headerJob) provide(ctx context.Context) (delayed bool, err error) {
	// A step that holds memory must not wait.
	if h.headerState.delayed || h.held.share != nil || h.shelved != nil {
		return false, nil
	}
	for _, offer := range h.offers() {
		if refusal := h.refusal(&offer); refusal != "" {
			if h.headerState.note = "none: " + refusal; offer.Refusal != "" {
				// A smaller header may leave out the cause.
				continue
			}
			return false, nil
		}
		h.engine.headers.crowd.Ask(h.me, &offer)
		release := h.engine.Claims.Try(offer.Key)
		switch {
		case release == nil:
			h.headerState.delayed = true
			return true, h.await(ctx, &offer)
		case h.shelf.Find(offer.Key) != precompile.Made{}:
			// Another step has just finished.
		case h.pays(ctx, &offer):
			err = h.excuse(ctx, h.makeHeader(ctx, &offer))
		default:
			release()
			continue
		}
		release()
		h.headerState.delayed = true
		return true, err
	}
	return false, nil
}

// await ends when the header's maker does, or when a processor has nothing to do:
// a plain compile then costs nobody any time.
func (h *headerJob) await(ctx context.Context, offer *precompile.Offer) error {
	e := h.engine
	took, err := h.job.Slot.Await(ctx, schedule.Wish{Try: func(int) int {
		if release := e.Claims.Try(offer.Key); release != nil {
			release()
		} else if h.headerState.arrived = e.headers.crowd.Leave(e.Processors - e.Budget.Running()); h.headerState.arrived == nil {
			return 0
		}
		return 1
	}})
	if h.waited += took; h.headerState.arrived != nil {
		h.headerState.note = "none: it was still being made, and a processor was idle"
	}
	return err
}

// makeHeader stores the header, or why there is none.
func (h *headerJob) makeHeader(ctx context.Context, offer *precompile.Offer) error {
	e := h.engine
	e.headers.making.Store(offer.Key, true)
	defer e.headers.making.Delete(offer.Key)
	h.shelf.List(h.family, offer)
	var made precompile.Made
	err := h.aside(ctx, "making", offer.Memory, func(a *action.Action, scratch string) (err error) {
		made, err = h.runMaking(ctx, a, scratch, offer)
		return err
	})
	if err != nil && isFatal(ctx, err) {
		return err
	}
	if err != nil {
		made = precompile.Made{Refusal: "its header could not be made: " + cause(err).Error(), Until: time.Now().Add(retryAfter)}
	}
	// The header must be of the very files that its key names.
	if err := h.undisturbed(); err != nil {
		return err
	}
	if precompile.Save(h.shelf, offer.Key, made); made.Refusal != "" {
		return errors.New(made.Refusal)
	}
	h.headerState.made = true
	return nil
}

// undisturbed checks that the survey has held since it was loaded. It notices a
// file that was changed and changed back.
func (h *headerJob) undisturbed() error {
	inputs, now := h.engine.Reader.LookAll(h.survey.Probes), time.Now()
	for i := range inputs {
		if !inputs[i].Digest.IsZero() && inputs[i].Stamp.ChangedDuring(h.since, now) {
			return errors.New(inputs[i].Path + " changed meanwhile")
		}
	}
	if answersDigest(inputs) != h.survey.Answers {
		return errors.New("a file came or went meanwhile")
	}
	return nil
}

func (h *headerJob) runMaking(ctx context.Context, a *action.Action, scratch string, offer *precompile.Offer) (made precompile.Made, err error) {
	at := places{scratch: scratch}
	if at.text, err = h.placeText(offer); err != nil {
		return made, err
	}
	if at.output, err = h.engine.Cache.Incoming(); err != nil {
		return made, err
	}
	defer os.Remove(at.output)
	for _, stage := range []driver.Stage{driver.Witness, driver.Make} {
		outcome, verdict, err := h.stage(ctx, *a, offer, stage, at)
		if err != nil {
			return made, err
		}
		if made.Refusal = verdict.Doubt; made.Refusal != "" {
			if outcome.ExitCode != 0 {
				made.Until = time.Now().Add(retryAfter)
			}
			return made, nil
		}
	}
	made.Blob, err = h.engine.Cache.Adopt(at.output)
	return made, err
}

func (h *headerJob) placeText(offer *precompile.Offer) (string, error) {
	blob, err := h.engine.Cache.PutBytes(offer.Text)
	if err != nil {
		return "", err
	}
	return h.engine.Cache.Locate(blob)
}
