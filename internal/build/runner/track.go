package runner

import (
	"context"
	"errors"
	"iter"
	"path/filepath"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/build/filestate"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/engine/plan"
)

// opaquePrefix starts the context of a step that is not tracked. Alone, it is
// the context of one that has to be looked at again by each build.
const opaquePrefix = "opaque "

// conditionalPrefix, with conditions after it, is the context of an opaque step whose
// command depends on a setting.
const conditionalPrefix = opaquePrefix + "while "

func (f *Folder) key(id graph.StepID) filestate.Key {
	return filestate.Key{Output: f.graph.FirstOutput(id), Command: f.graph.Traits(id).CommandHash}
}

// opaqueContext is what an opaque step is noted with in the state. It changes
// with anything that could make the step known.
func (f *Folder) opaqueContext(traits *graph.Traits) string {
	if traits.Hermetic {
		return f.plainContext() + " hermetic"
	}
	return f.plainContext()
}

func (f *Folder) noteOpaque(key filestate.Key, traits *graph.Traits, opaque *plan.Opaque) {
	if opaque.Transient {
		f.state().Note(key, opaquePrefix)
	} else {
		f.state().Note(key, f.opaqueContext(traits))
	}
}

// Seen implements schedule.Tracker. A graph may spell a real path as it is, or
// from the build folder.
func (f *Folder) Seen() iter.Seq2[graph.FileID, time.Time] {
	var bases []string
	for dir := f.dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		bases = append(bases, dir+"/")
	}
	return func(yield func(graph.FileID, time.Time) bool) {
		for path, modified := range f.state().ModTimes() {
			id, ok := graph.NoFile, false
			for up, base := range bases {
				if rest, below := strings.CutPrefix(path, base); below {
					id, ok = f.graph.Lookup(strings.Repeat("../", up) + rest)
					break
				}
			}
			if !ok {
				id, ok = f.graph.Lookup(path)
			}
			if ok && !yield(id, modified) {
				return
			}
		}
	}
}

// Stale says why a step that ninja would leave alone must run, or returns "".
func (f *Folder) Stale(id graph.StepID) string {
	key := f.key(id)
	recorded, ok := f.state().Context(key)
	if recorded == f.opaqueContext(f.graph.Traits(id)) {
		return ""
	}
	if conditions, ok := strings.CutPrefix(recorded, conditionalPrefix); ok {
		return f.engine.Planner.Unmet(plan.Conditions(conditions))
	}
	if !ok || strings.HasPrefix(recorded, opaquePrefix) {
		return f.untracked(id, key)
	}
	verdict, ok := f.verdicts[recorded]
	if !ok {
		verdict = f.engine.Planner.Unmet(plan.Conditions(recorded))
		f.verdicts[recorded] = verdict
	}
	if verdict != "" {
		return verdict
	}
	change, changed := f.state().Changed(key)
	switch {
	case !changed:
		return ""
	case change.Was == files.Absent:
		return change.Path + " now exists, and the step looked for it"
	case change.Now == files.Absent:
		return change.Path + " no longer exists"
	case change.Output:
		return "its output " + change.Path + " has been changed"
	}
	return change.Path + " has changed"
}

// untracked decides about a step that Saggar has not run, as in a folder that
// ninja built. A known one runs, since nothing says what it read.
func (f *Folder) untracked(id graph.StepID, key filestate.Key) string {
	_, err := recognize(context.Background(), f.engine.Planner, f.graph, id, *f.graph.Traits(id))
	if err == nil {
		return "there is no record of what it read"
	}
	if opaque := (*plan.Opaque)(nil); errors.As(err, &opaque) {
		f.noteOpaque(key, f.graph.Traits(id), opaque)
	}
	return ""
}

// Finished lets the outputs that a step other than a tool's has edited in place,
// as strip does, or moved away, count as their own steps' work. It can have done
// so in good order only to those that it waited for. The steps that waited for
// it have their inputs looked at again.
func (f *Folder) Finished(id graph.StepID) (editedInputs bool) {
	if !f.state().TracksFiles() {
		return false
	}
	recorded, _ := f.state().Context(f.key(id))
	if !strings.HasPrefix(recorded, opaquePrefix) && !f.graph.Traits(id).Hermetic && !plan.Conditions(recorded).HaveTail() {
		return false
	}
	// A generator's work is the manifest, which is loaded anew if it changed.
	if !f.graph.Traits(id).Generator {
		f.state().InvalidateAll()
	}
	seen := map[graph.StepID]bool{}
	for waiting := []graph.StepID{id}; len(waiting) > 0; waiting = waiting[1:] {
		for _, input := range f.graph.Inputs(waiting[0]) {
			switch producer := f.graph.Producer(input); {
			case producer == graph.NoStep || seen[producer]:
			case f.graph.Traits(producer).Phony:
				seen[producer], waiting = true, append(waiting, producer)
			default:
				seen[producer] = true
				editedInputs = f.state().Adopt(f.key(producer)) || editedInputs
			}
		}
	}
	return editedInputs
}

var _ schedule.RunHistory = (*Folder)(nil)

// LastRun implements schedule.RunHistory.
func (f *Folder) LastRun(id graph.StepID) (took time.Duration, failed bool) {
	return f.budget.LastRun(f.graph.FirstOutput(id))
}
