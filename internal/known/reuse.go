package known

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/cache"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/remote"
)

// reuse puts a cached result in place. If there is none, it notes why in rec.
func (w *work) reuse(key cache.ActionKey, rec *record.Step) (Result, bool) {
	rec.Missed = "nothing is cached for this command, environment, tool and declared inputs"
	if len(w.mapping) < len(w.roots) && !w.isScript() {
		rec.Missed = record.MissedUnrelocated
	}
	for probes := range w.engine.Cache.ProbeSets(key) {
		rec.Missed = "a file that it reads, or looks for, differs from every cached run"
		since := time.Now()
		inputs := w.engine.Reader.LookAll(w.here(probes))
		second := w.resultKey(key, probes, inputs)
		stored, ok := w.engine.Cache.Result(second)
		if !ok {
			if len(w.rootsIn(probes, boundProbe, visibleProbe)) > 0 {
				rec.Missed = record.MissedBound
			}
			continue
		}
		if path := w.overwrites(stored); path != "" {
			rec.Missed = "its cached result would replace " + path + ", which it does not declare"
			break
		}
		if !stored.ModeKey.IsZero() && stored.ModeKey != w.modeKey(inputs) {
			rec.Missed = "the umask, or the mode of an input, differs from its cached run's"
			continue
		}
		products, err := w.restore(stored)
		if err != nil {
			rec.Missed = "its cached result could not be restored: " + err.Error()
			break
		}
		if !w.abroad.fetched {
			w.share(remote.Entry{Action: key, Probes: probes, Key: second, Result: stored, Old: true})
		}
		w.visible.roots = w.rootsIn(probes, visibleProbe)
		rec.Result, rec.Missed, rec.PeakMemory = record.Cached, "", stored.PeakMemory
		rec.Saved = max(0, stored.Duration-time.Since(rec.Start))
		printed := w.mapping.Restore(string(stored.Printed))
		return Result{Output: action.NewOutput([]byte(printed)), Inputs: w.distinct(inputs), Products: products, Since: since}, true
	}
	return Result{}, false
}

// overwrites returns a side output of a script's result that is there now with
// other content, or "". Unlike a compiler, a script may write a file only when
// it is missing, and leave the user's edits alone.
func (w *work) overwrites(stored *cache.Result) string {
	for _, output := range stored.Outputs {
		if w.isScript() && w.output(output.Path) == nil {
			seen := w.engine.Reader.Look(files.Probe{Path: output.Path, Query: files.Content})
			if seen.Kind != files.Absent && seen.Digest != output.Blob.Digest {
				return output.Path
			}
		}
	}
	return ""
}

func (w *work) restore(stored *cache.Result) ([]files.Sighting, error) {
	var products []files.Sighting
	for _, output := range stored.Outputs {
		output.Path = w.mapping.Restore(output.Path)
		product, err := w.restoreOutput(output)
		if err != nil {
			return nil, err
		}
		products = append(products, product)
	}
	for _, output := range w.outputs {
		_, foreign := w.foreign[output.Path]
		if !foreign && !slices.ContainsFunc(products, func(p files.Sighting) bool { return files.Same(p.Path, output.Path) }) {
			_ = os.Remove(output.Path)
		}
	}
	return products, nil
}

func (w *work) restoreOutput(output cache.Output) (files.Sighting, error) {
	probe := files.Probe{Path: output.Path, Query: files.Content}
	if w.job.Traits.Restat {
		// An output that is right already keeps its time, which spares its users.
		if seen := w.engine.Reader.Look(probe); seen.Digest == output.Blob.Digest && hasModeOf(output) {
			return seen, nil
		}
	}
	if output.Listing && len(w.mapping) > 0 {
		text, err := w.engine.Cache.Bytes(output.Blob)
		if err == nil {
			_ = os.Remove(output.Path)
			err = os.WriteFile(output.Path, []byte(w.mapping.ForListings().Restore(string(text))), cmp.Or(output.Mode.Perm(), 0o666))
		}
		return w.engine.Reader.Look(probe), err
	}
	err := w.engine.Cache.Restore(output)
	entry := files.Entry{Probe: probe, Kind: files.File, Digest: output.Blob.Digest}
	return files.Sighting{Entry: entry, Stamp: files.Lstat(output.Path)}, err
}

// store keeps a run's result. It reads the products as it goes, and so gives
// them their digests.
func (w *work) store(key cache.ActionKey, result *Result, seen footprint, printed []byte, rec *record.Step) error {
	stored := cache.Result{Printed: []byte(w.mapping.Text(string(printed))), Duration: time.Since(rec.Start), PeakMemory: rec.PeakMemory}
	for i := range result.Products {
		product := &result.Products[i]
		planned := w.output(product.Path)
		output := cache.Output{Path: w.mapping.Path(product.Path), Executable: product.Stamp.Executable, Listing: planned != nil && planned.Listing}
		var err error
		if output.Listing && len(w.mapping) > 0 {
			var text []byte
			if text, err = os.ReadFile(product.Path); err == nil {
				output.Blob, err = w.engine.Cache.PutBytes([]byte(w.mapping.ForListings().Text(string(text))))
			}
		} else if output.Blob, err = w.engine.Cache.PutFile(product.Path); err == nil {
			product.Digest = output.Blob.Digest
		}
		if err != nil {
			return err
		}
		stored.Outputs = append(stored.Outputs, output)
	}
	w.storeModes(&stored, result)
	probes, answers := w.spell(seen)
	second := w.resultKey(key, probes, answers)
	err := w.engine.Cache.Put(key, probes, second, &stored)
	if err == nil {
		w.share(remote.Entry{Action: key, Probes: probes, Key: second, Result: &stored})
	}
	return err
}
