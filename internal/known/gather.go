package known

import (
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/internal/action"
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
	// inodes holds the file that it read there, and accounted what a driver says it asked.
	inodes, accounted := map[string]uint64{}, map[string]files.Query{}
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
	for query, paths := range [][]string{files.Presence: r.absent, files.Content: r.reads} {
		for _, path := range paths {
			if !r.ignores(path) {
				accounted[set.Add(path, files.Query(query))] = files.Query(query)
			}
		}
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
			path := set.Add(access.Path, w.queryFor(access))
			// Through a dangling symlink, a path that was only looked at leads to an absent one.
			if path == access.Path || !access.Found || access.Use != action.Looked {
				found[path] = access.Found
			}
			if inode, ok := r.Inodes[access.Path]; ok {
				if earlier, again := inodes[path]; again && earlier != inode {
					inode = 0 // It was more than one file, and 0 is none's.
				}
				inodes[path] = inode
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
	w.checkInputs(&f, r, touches{found: found, written: written, inodes: inodes, accounted: accounted})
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
