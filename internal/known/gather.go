package known

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/config"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/relocate"
)

// footprint is all that a run touched, as it is just after the run.
type footprint struct {
	// inputs are sorted by path. products have no digests yet.
	inputs, products []files.Sighting
	// detours are the ways by which the step left the relocated roots.
	detours []relocate.Detour
	// bound are the roots whose places the result depends on.
	bound relocate.Mapping
	// unsteady names an input that changed while the step ran. Nothing then
	// says which content went into the outputs.
	unsteady    string
	uncacheable string
}

const loaderCache = "/etc/ld.so.cache"

// ignores reports whether a path is the step's own, or the running system's. The
// loader's cache changes with every package installed; the libraries that it
// leads to are tracked themselves.
func (r *run) ignores(path string) bool {
	return files.Within(path, r.scratch) || files.IsKernels(path) || path == "/dev/shm" || path == loaderCache
}

func (w *work) gather(r *run) footprint {
	set := files.NewSetIn(w.dir)
	// written holds, by real path, whether the file was there before the step.
	written := map[string]bool{}
	// found holds the same for what the kernel saw the step look at.
	found := map[string]bool{}
	// consulted are the written paths that the step also read, or, if it is a
	// script, looked for.
	var consulted []string
	add := func(path string, query files.Query) {
		if !r.ignores(path) {
			set.Add(path, query)
		}
	}
	for _, input := range w.declared {
		add(input.Path, input.Query)
	}
	for i, c := range w.calls {
		for _, entry := range c.tool.Entries {
			add(entry.Path, entry.Query)
		}
		for _, program := range w.plans[i].Programs {
			add(program.Path, files.Content)
		}
		if len(w.mapping) > 0 {
			// A tool may shorten a path before it uses it, and so hide a detour.
			for _, path := range slices.Concat(w.plans[i].Inputs, w.plans[i].SearchDirs) {
				if !filepath.IsAbs(path) {
					// Not toolchain.Abs, which drops ".." on Windows.
					path = w.dir + "/" + path
				}
				set.Locate(path + "/")
			}
		}
	}
	for _, folder := range w.entered {
		// This notes the symlinks on the way.
		set.Locate(folder + "/")
	}
	for _, path := range r.reads {
		add(path, files.Content)
	}
	for _, path := range r.absent {
		add(path, files.Presence)
	}
	for _, path := range r.writes {
		if !r.ignores(path) {
			written[set.Locate(path)] = false
		}
	}
	for _, access := range r.Accesses {
		switch {
		case r.ignores(access.Path), w.isScript() && files.IsBookkeeping(filepath.Base(access.Path)):
		case access.Use&action.Written != 0:
			path := set.Locate(access.Path)
			if w.isScript() && access.Use&action.Looked != 0 || access.Use&action.Read != 0 && (w.isScript() || w.sealed && access.Found) {
				consulted = append(consulted, path)
			}
			if _, accounted := written[path]; !accounted {
				written[path] = access.Found && !slices.Contains(w.earlier, path)
			}
		default:
			if path := set.Add(access.Path, w.queryFor(access)); path == access.Path || !access.Found {
				// Through a dangling symlink, a found path leads to an absent one.
				found[path] = access.Found
			}
		}
	}
	for _, output := range w.outputs {
		written[output.Path] = false
	}
	for path := range written {
		set.Remove(path)
	}
	for _, path := range consulted {
		// What is no product still counts, as the step left it: a file that it
		// edited, or one that it would have used up.
		if kind := files.Lstat(path).Kind; w.output(path) == nil && (kind == files.Absent && w.isScript() || kind == files.File && written[path]) {
			set.Add(path, files.Content)
			delete(found, path)
		}
	}
	set.Remove(w.responseFile)
	set.RemoveFunc(func(p files.Probe) bool { return r.ignores(p.Path) })

	f := footprint{inputs: w.answer(set), detours: w.mapping.Detours(set)}
	w.checkInputs(&f, r, found, written)
	w.findProducts(&f, r, written)
	return f
}

func (w *work) queryFor(access action.Access) files.Query {
	switch {
	case access.Use&action.Listed != 0:
		return files.Names
	case access.Found && access.Use&(action.Read|action.Executed) != 0:
		return files.Content
	case access.Found && w.isScript() && !files.IsSystem(filepath.Clean(access.Path)):
		// A script may go by a file's size and time, as Python does when it
		// takes a module's bytecode for its source.
		return files.Content
	}
	return files.Presence
}

func (w *work) checkInputs(f *footprint, r *run, found, written map[string]bool) {
	declared := make(map[string]*files.Sighting, len(w.declared))
	for i := range w.declared {
		declared[w.declared[i].Path] = &w.declared[i]
	}
	writtenFolders := map[string]bool{}
	for path := range written {
		writtenFolders[filepath.Dir(path)] = true
	}
	strict := w.engine.Settings.Hermetic == config.HermeticStrict
	now := time.Now()
	for i := range f.inputs {
		input := &f.inputs[i]
		// A script may edit what it has read. A compiler's input must hold still.
		if _, own := written[input.Path]; own && w.isScript() {
			continue
		}
		var changed bool
		switch before := declared[input.Path]; {
		case input.Kind == files.Folder:
			changed = input.Query == files.Names && !writtenFolders[input.Path] && input.Stamp.ChangedDuring(r.started, now)
		case before != nil && before.Query == input.Query:
			changed = before.Stamp != input.Stamp || before.Entry != input.Entry
		case !input.Digest.IsZero():
			changed = input.Stamp.ChangedDuring(r.started, now)
		}
		// A strict step finds absent what is only hidden from it.
		if was, seen := found[input.Path]; seen && was != (input.Kind != files.Absent) && input.Kind != files.Other && (was || !strict) {
			changed = true
		}
		if changed {
			f.unsteady = cmp.Or(f.unsteady, input.Path+" changed while the step ran")
		}
		if input.Kind == files.Other && input.Query != files.Presence {
			f.uncacheable = input.Path + " is not a file that can be read"
		}
	}
}
