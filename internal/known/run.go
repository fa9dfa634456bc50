package known

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/cache"
	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/schedule"
)

// Run brings about the step's outputs, and fills in its record. earlier are
// the files that the step wrote last time. An *Opaque error means that the step
// has still to be run, as ninja would; any other, that it could not be run.
func (s *Step) Run(ctx context.Context, job *schedule.Job, earlier []string, rec *record.Step) (Result, error) {
	e := s.engine
	for _, c := range s.calls {
		if e.Lock != nil {
			if err := e.Lock.Check(c.tool.Locked()); err != nil {
				return Result{}, err
			}
		}
	}
	if err := s.needsPrivileges(job); err != nil {
		return Result{}, err
	}
	result, err := s.attemptInMemory(ctx, job, earlier, rec, s.observable())
	var opaque *Opaque
	if errors.As(err, &opaque) && !s.isScript() && e.optsIn(&job.Traits) {
		return e.newStep().Run(ctx, job, earlier, rec)
	}
	return result, err
}

func (s *Step) attempt(ctx context.Context, job *schedule.Job, earlier []string, rec *record.Step, observe bool) (Result, error) {
	w, err := s.plan(ctx, job, earlier, observe)
	if err != nil {
		return Result{}, err
	}
	w.describe(rec)
	w.findSecrets(rec)
	key := w.actionKey()
	rec.Key = digest.Digest(key)
	var result Result
	hit := false
	if w.uncacheable == "" {
		w.claim(key)
		if result, hit = w.reuse(key, rec); !hit && w.fetch(ctx, key) {
			result, hit = w.reuse(key, rec)
		}
	}
	if !hit {
		w.noteFolders()
		w.findVisibleRoots(ctx)
	}
	if err := w.keepVisibleRoots(ctx, rec); err != nil {
		return Result{}, err
	}
	if hit {
		// A replay has to write them.
		for _, plan := range w.plans {
			rec.Prepared = append(rec.Prepared, plan.Files...)
		}
		w.engine.Budget.Reused(job.Outputs[0])
	} else if stale, err := w.admit(ctx, key, rec); err != nil {
		return Result{}, err
	} else if stale {
		return s.attempt(ctx, job, earlier, rec, observe)
	} else if result, err = w.makeAnywhere(ctx, key, rec); errors.Is(err, errStayHome) || errors.Is(err, errRootVisible) {
		return s.attempt(ctx, job, earlier, rec, observe)
	} else if err != nil {
		return Result{}, err
	}
	w.markPrivate(result.Products)
	rec.Inputs, rec.Products = files.Entries(result.Inputs), files.Entries(result.Products)
	for _, old := range w.declared {
		if w.output(old.Path) != nil {
			rec.Inputs = append(rec.Inputs, old.Entry)
		}
	}
	result.Conditions = cmp.Or(result.Conditions, w.conditions())
	result.Products = slices.DeleteFunc(result.Products, func(p files.Sighting) bool { return files.Same(p.Path, w.depfile) })
	return result, nil
}

// make runs the step, and stores its result if that is sure to be right.
func (w *work) make(ctx context.Context, key cache.ActionKey, rec *record.Step) (Result, error) {
	w.preflight(ctx)
	before := w.clearOutputs()
	run, err := w.execute(ctx, rec)
	if err != nil {
		return Result{}, err
	}
	// What the drivers found out about the roots holds only for the inputs of that time.
	run.started = cmp.Or(w.visible.checked, run.started)
	seen := w.gather(run)
	if w.showedRoot(run, seen) {
		run.Output.Close()
		return Result{}, errRootVisible
	}
	result := Result{Output: run.Output, Inputs: seen.inputs, Products: seen.products, Since: run.started}
	rec.Result, rec.ExitCode = record.Ran, run.ExitCode
	if rec.ExitCode != 0 {
		rec.Result, result.Products = record.Failed, nil
		return result, nil
	}
	printed, whole := result.Output.Bytes()
	rec.Uncached = cmp.Or(w.uncacheable, run.uncacheable, seen.unsteady, seen.uncacheable)
	rec.Uncached = cmp.Or(rec.Uncached, w.secretInResult(&result, printed))
	if rec.Uncached == "" && !whole {
		rec.Uncached = "it printed too much to keep"
	}
	if reason := cmp.Or(seen.unsteady, run.unaccounted); reason != "" {
		result.Conditions = Broken(reason)
	}
	if rec.Uncached == "" {
		seen.bound = w.boundRoots(run, seen)
		if err := w.store(key, &result, seen, printed, rec); err != nil {
			rec.Uncached = "the cache could not be written: " + err.Error()
			w.engine.Notify("results are not being cached: " + cause(err).Error())
		}
	}
	for i := range result.Products {
		product := &result.Products[i]
		if product.Digest.IsZero() {
			*product = w.engine.Reader.Look(product.Probe)
		}
		keepTime(product, before)
	}
	return result, nil
}

// clearOutputs removes what the step wrote last time, or a file that it does not
// write now would pass for its work. For a restat step it returns what was there.
func (w *work) clearOutputs() []files.Sighting {
	var before []files.Sighting
	for _, output := range w.outputs {
		if w.job.Traits.Restat {
			before = append(before, w.engine.Reader.Look(files.Probe{Path: output.Path, Query: files.Content}))
		}
		if _, foreign := w.foreign[output.Path]; !foreign && !w.updates(output.Path) && !w.buildsOn(output.Path) {
			_ = os.Remove(output.Path)
		}
	}
	return before
}

// keepTime gives an output that came out the same its old time back, so that
// restat spares the steps that use it.
func keepTime(product *files.Sighting, before []files.Sighting) {
	for _, old := range before {
		if old.Entry == product.Entry && os.Chtimes(product.Path, time.Time{}, time.Unix(0, old.Stamp.Modified)) == nil {
			product.Stamp = files.Lstat(product.Path)
		}
	}
}

// cause strips the file's name from an error, so that one fault, such as a full
// disk, is mentioned once.
func cause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
