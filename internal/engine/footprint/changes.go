package footprint

import (
	"cmp"
	"path/filepath"
	"sync"
	"time"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/toolchain"
)

// touches is what is known of a run's inputs from the time of the run, by real path.
type touches struct {
	// found is whether the kernel saw anything there, and inodes which file.
	found  map[string]bool
	inodes map[string]uint64
	// written is whether the step wrote it.
	written map[string]bool
	// accounted is what a driver says that the step asked of it.
	accounted map[string]files.Query
}

// checkInputs finds out whether the inputs, which are read after the run, are
// what the run itself saw.
func (t *Tracker) checkInputs(n *plan.Node, f *Footprint, r *Run, touched touches) {
	declared := make(map[string]*files.FileState, len(n.Declared))
	for i := range n.Declared {
		declared[n.Declared[i].Path] = &n.Declared[i]
	}
	writtenFolders := map[string]bool{}
	for path := range touched.written {
		writtenFolders[filepath.Dir(path)] = true
	}
	strict := n.Planner.Settings.Hermetic == config.HermeticStrict
	during := folderCheck{noted: &t.folders, start: r.Started, end: time.Now(), folders: map[string]folderState{}}
	for i := range f.Inputs {
		input := &f.Inputs[i]
		// A script may edit what it has read. A compiler's input must hold still.
		if _, own := touched.written[input.Path]; own && n.IsScript() {
			continue
		}
		query, accounted := touched.accounted[input.Path]
		was, seen := touched.found[input.Path]
		before := declared[input.Path]
		var changed bool
		switch {
		case input.Kind == files.Folder:
			changed = input.Query == files.Names && !writtenFolders[input.Path] && during.changed(input.Stamp)
		case before != nil && before.Query == input.Query:
			changed = before.Stamp != input.Stamp || before.Entry != input.Entry
		case input.Kind == files.Absent:
			changed = query == files.Content && !seen && during.folder(filepath.Dir(input.Path)).changed
		case !input.Digest.IsZero(), accounted && !seen:
			changed = during.changed(input.Stamp)
		}
		// A strict step finds absent what is only hidden from it.
		if seen && was != (input.Kind != files.Absent) && input.Kind != files.Other && (was || !strict) {
			changed = true
		}
		inode, identified := touched.inodes[input.Path]
		if changed || identified && input.Query == files.Content && inode != input.Stamp.Inode {
			f.Changed = cmp.Or(f.Changed, input.Path+" changed while the step ran")
		}
		// A file keeps its own times when a folder above it is renamed.
		if input.Kind != files.Absent || accounted && !seen {
			switch above := during.folder(filepath.Dir(input.Path)); {
			case above.moved != "":
				f.Changed = cmp.Or(f.Changed, above.moved+" changed while the step ran")
			case above.doubted != "" && !identified && input.Kind == files.File && (accounted || input.Query == files.Content):
				f.Changed = cmp.Or(f.Changed, above.doubted+" may have been replaced while the step ran")
			}
		}
		if input.Kind == files.Other && input.Query != files.Presence {
			f.Uncacheable = input.Path + " is not a file that can be read"
		}
	}
}

// NoteFolders looks, before a run, at the folders that it is known to use, and
// those above them. The build keeps its first stamp of each.
func (t *Tracker) NoteFolders(n *plan.Node) {
	noted := map[string]bool{}
	note := func(folder string) {
		for ; !noted[folder]; folder = filepath.Dir(folder) {
			noted[folder] = true
			now := files.Lstat(folder)
			if first, ok := t.folders.Load(folder); !ok || first.(files.Stamp).Inode != now.Inode {
				t.folders.Store(folder, now)
			}
		}
	}
	note(n.Dir)
	for _, output := range n.Outputs {
		note(filepath.Dir(output.Path))
	}
	for _, input := range n.Declared {
		note(filepath.Dir(input.Path))
	}
	places := files.NewSetIn(n.Dir)
	for i := range n.Plans {
		for _, folder := range n.Plans[i].SearchDirs {
			note(places.Add(toolchain.Abs(n.Dir, folder), files.Presence))
		}
	}
}

// folderCheck tells which folders stayed in their places during a run.
type folderCheck struct {
	noted      *sync.Map
	start, end time.Time
	folders    map[string]folderState
}

type folderState struct {
	// changed is set if the folder, or the nearest one above that exists, was changed.
	changed bool
	// moved names the folder, or one above, that is not the one that was there. doubted
	// names one of which that cannot be told.
	moved, doubted string
}

func (c *folderCheck) changed(stamp files.Stamp) bool { return stamp.ChangedDuring(c.start, c.end) }

// folder relies on a rename changing the times of both the folder and its parent.
// So does a new file in each, and only then does it take an earlier look to tell.
func (c *folderCheck) folder(path string) folderState {
	state, known := c.folders[path]
	if known {
		return state
	}
	if parent := filepath.Dir(path); parent != path {
		state = c.folder(parent)
	}
	if now := files.Lstat(path); now.Kind == files.Folder {
		inChanged := state.changed
		if state.changed = c.changed(now); state.changed && inChanged {
			noted, ok := c.noted.Load(path)
			before, _ := noted.(files.Stamp)
			switch {
			case ok && before.Inode != now.Inode:
				state.moved = path
			// Unlike a new file, a rename away and back leaves the modification time.
			case !ok, c.changed(before), now.Changed != now.Modified:
				state.doubted = path
			}
		}
	}
	c.folders[path] = state
	return state
}
