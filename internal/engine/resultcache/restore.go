package resultcache

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/internal/store/record"
	"github.com/saggar-build/saggar/internal/store/shared"
)

// Hit is a stored result that has been put in place.
type Hit struct {
	Printed *action.Output
	// Inputs were looked at after Since.
	Inputs, Products []files.FileState
	Since            time.Time
	// Visible are the roots that the command which made it did not rename.
	Visible relocate.Mapping
	// Variables are those of the step's influences whose whole values mattered.
	Variables []string
	// Duration and PeakMemory are those of its run.
	Duration   time.Duration
	PeakMemory int64
}

// Restore puts a stored result in place, or says why there is none.
func (e *Entry) Restore(ctx context.Context) (hit *Hit, missed string) {
	n := e.node
	missed = "nothing is cached for this command, environment, tool and declared inputs"
	if len(n.Mapping) < len(n.Roots) && !n.IsScript() {
		missed = record.MissedUnrelocated
	}
	for probes := range e.cache.Store.ProbeSets(e.Key) {
		since := time.Now()
		inputs, unsearched, ok := e.answerSet(probes)
		if !ok {
			continue
		}
		if missed = "a file that it reads, or looks for, differs from every cached run"; len(variablesIn(probes)) > 0 {
			missed = "a file that it reads or looks for, or a variable that it uses, differs from every cached run"
		}
		second := e.resultKey(e.Key, probes, inputs)
		stored, ok := e.cache.Store.Result(second)
		if !ok {
			stored, ok = e.reworded(ctx, probes, inputs, second)
		}
		if !ok {
			if len(e.rootsIn(probes, boundProbe, visibleProbe)) > 0 {
				missed = record.MissedBound
			}
			continue
		}
		if path := e.overwrites(stored); path != "" {
			return nil, "its cached result would replace " + path + ", which it does not declare"
		}
		if !stored.ModeKey.IsZero() && stored.ModeKey != e.modeKey(inputs) {
			missed = "the umask, or the mode of an input, differs from its cached run's"
			continue
		}
		printed, ok := e.decodePrinted(stored.Printed)
		if !ok {
			missed = "its cached run printed to another kind of stream"
			continue
		}
		products, err := e.restore(stored)
		if err != nil {
			return nil, "its cached result could not be restored: " + err.Error()
		}
		// A hit renews a private result's marks, which would otherwise be evicted before it.
		e.private = e.cache.IsPrivate(digest.Digest(second)) || e.private
		e.share(shared.Entry{Action: e.Key, Probes: probes, Key: second, Result: stored, Old: true})
		return &Hit{
			Printed: printed, Inputs: e.distinct(inputs, unsearched), Variables: variablesIn(probes), Products: products, Since: since,
			Visible: e.rootsIn(probes, visibleProbe), Duration: stored.Duration, PeakMemory: stored.PeakMemory,
		}, ""
	}
	return nil, missed
}

// answer looks at paths of this build, as a run would find them.
func (e *Entry) answer(probes []files.Probe) []files.FileState {
	inputs := e.node.Planner.Reader.LookAll(probes)
	footprint.ListAsAtStart(e.node, inputs)
	return inputs
}

// answerSet answers a stored set, unless its run searched folders that do not stand for
// the step's. unsearched are the look-ups that the step would have added.
func (e *Entry) answerSet(stored []files.Probe) (inputs, unsearched []files.FileState, ok bool) {
	lists, ok := e.otherLists(stored)
	if !ok {
		return nil, nil, false
	}
	if inputs = e.answer(e.here(stored)); lists == nil {
		return inputs, nil, true
	}
	unsearched, ok = e.node.SearchesAlike(lists, inputs)
	return inputs, unsearched, ok
}

// overwrites returns a side output of a script's result that is there now with
// other content, or "". Unlike a compiler, a script may write a file only when
// it is missing, and leave the user's edits alone.
func (e *Entry) overwrites(stored *cache.Result) string {
	for _, output := range stored.Outputs {
		if e.node.IsScript() && e.node.Output(output.Path) == nil {
			seen := e.node.Planner.Reader.Look(files.Probe{Path: output.Path, Query: files.Content})
			if seen.Kind != files.Absent && seen.Digest != output.Blob.Digest {
				return output.Path
			}
		}
	}
	return ""
}

func (e *Entry) restore(stored *cache.Result) ([]files.FileState, error) {
	var products []files.FileState
	for _, output := range stored.Outputs {
		output.Path = e.node.Mapping.Restore(output.Path)
		product, err := e.restoreOutput(output)
		if err != nil {
			return nil, err
		}
		products = append(products, product)
	}
	for _, output := range e.node.Outputs {
		_, foreign := e.node.Foreign[output.Path]
		if !foreign && !slices.ContainsFunc(products, func(p files.FileState) bool { return files.Same(p.Path, output.Path) }) {
			_ = os.Remove(output.Path)
		}
	}
	return products, nil
}

func (e *Entry) restoreOutput(output cache.Output) (files.FileState, error) {
	probe := files.Probe{Path: output.Path, Query: files.Content}
	if e.node.Invocation.Restat {
		// An output that is right already keeps its time, which spares its users.
		if seen := e.node.Planner.Reader.Look(probe); seen.Digest == output.Blob.Digest && hasModeOf(output) {
			return seen, nil
		}
	}
	if output.Listing && len(e.node.Mapping) > 0 {
		text, err := e.cache.Store.Bytes(output.Blob)
		if err == nil {
			_ = os.Remove(output.Path)
			err = os.WriteFile(output.Path, []byte(e.node.Mapping.ForListings().Restore(string(text))), cmp.Or(output.Mode.Perm(), 0o666))
		}
		return e.node.Planner.Reader.Look(probe), err
	}
	err := e.cache.Store.Restore(output)
	entry := files.Entry{Probe: probe, Kind: files.File, Digest: output.Blob.Digest}
	return files.FileState{Entry: entry, Stamp: files.Lstat(output.Path)}, err
}
