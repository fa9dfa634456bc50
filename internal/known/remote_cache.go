package known

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/internal/cache"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/remote"
)

// fetch brings a result from the remote cache into the local one, if it can. It
// leaves the step without a job.
func (w *work) fetch(ctx context.Context, key cache.ActionKey) bool {
	client := w.engine.Remote
	if !client.Reachable() || w.abroad.asked || w.secrecy.private {
		return false
	}
	w.job.Slot.StepAside(ctx)
	w.abroad.asked = true
	w.abroad.fetched = client.Fetch(ctx, remote.Lookup{
		Action: key, Name: w.job.Outputs[0], Outputs: len(w.outputs), Fits: w.fits,
		Key: func(probes []files.Probe) (cache.ResultKey, bool) {
			here := w.here(probes)
			// Such a path is in a root that this build lacks, or else is the kernel's, and
			// reading it may never end.
			if slices.ContainsFunc(here, func(p files.Probe) bool { return !filepath.IsAbs(p.Path) || new(run).ignores(filepath.Clean(p.Path)) }) {
				return cache.ResultKey{}, false
			}
			return w.resultKey(key, probes, w.engine.Reader.LookAll(here)), true
		},
	})
	return w.abroad.fetched
}

// fits accepts a result that has the outputs which the step's plan names, and no others.
func (w *work) fits(result *cache.Result) error {
	var paths []string
	for _, output := range result.Outputs {
		path := w.mapping.Restore(output.Path)
		if w.output(path) == nil {
			return fmt.Errorf("its result would write %s, which is no output of the step", path)
		}
		paths = append(paths, files.Fold(path))
	}
	for _, output := range w.outputs {
		if !output.Optional && !slices.Contains(paths, files.Fold(output.Path)) {
			return errors.New("its result lacks " + output.Path)
		}
	}
	return nil
}

// share uploads a result, if that is wanted and others would accept it.
func (w *work) share(entry remote.Entry) {
	isPrivate := func(output cache.Output) bool { return w.engine.isPrivate(output.Blob.Digest) }
	if w.engine.Remote.Uploads() && w.fits(entry.Result) == nil && !w.secrecy.private && !slices.ContainsFunc(entry.Result.Outputs, isPrivate) {
		entry.Outputs = len(w.outputs)
		w.engine.Remote.Publish(entry)
	}
}
