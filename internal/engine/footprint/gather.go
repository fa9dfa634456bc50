package footprint

import (
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/exec/action"
)

// Footprint is all that a run touched, as it is just after the run.
type Footprint struct {
	// Inputs are sorted by path. Products have no digests yet.
	Inputs, Products []files.FileState
	// Detours are the ways by which the step left the relocated roots.
	Detours []relocate.Detour
	// Reached are the roots that it may have come to from outside.
	Reached relocate.Mapping
	// Dated are the files whose times are in its outputs.
	Dated []string
	// Patterns are those for which it searched folders.
	Patterns []string
	// Variables are those of the step's influences whose whole values mattered.
	Variables []string
	// NamesKnown is set if Inputs show all that it sought along its lists of folders.
	NamesKnown bool
	// Unread are the declared inputs that it did not touch. SourceFiles, if known, are
	// the files that it read as source and in no other way.
	Unread, SourceFiles []string
	// Changed names an input that changed while the step ran. Nothing then
	// says which content went into the outputs.
	Changed     string
	Uncacheable string
}

// Gather joins what the kernel saw of a run with its drivers' accounts.
func (t *Tracker) Gather(n *plan.Node, r *Run) Footprint {
	set := files.NewSetIn(n.Dir)
	// written holds, by real path, whether the file was there before the step.
	written := map[string]bool{}
	// found holds the same for what the kernel saw the step look at.
	found := map[string]bool{}
	// inodes holds the file that it read there, and accounted what a driver says it asked.
	inodes, accounted := map[string]uint64{}, map[string]files.Query{}
	// consulted are the written paths that the step also read, or, if it is a
	// script, looked for.
	var consulted []string
	// created are the written paths at which nothing was.
	var created []string
	add := func(path string, query files.Query) {
		if !r.Ignores(path) {
			set.Add(path, query)
		}
	}
	for _, input := range n.Declared {
		add(input.Path, input.Query)
	}
	for i, c := range n.Calls {
		for _, entry := range c.Tool.Entries {
			add(entry.Path, entry.Query)
		}
		for _, program := range n.Plans[i].Programs {
			add(program.Path, files.Content)
		}
		if len(n.Mapping) > 0 {
			// A tool may shorten a path before it uses it, and so hide a detour.
			for _, path := range slices.Concat(n.Plans[i].Inputs, n.Plans[i].SearchDirs) {
				if !filepath.IsAbs(path) {
					// Not toolchain.Abs, which drops ".." on Windows.
					path = n.Dir + "/" + path
				}
				set.Locate(path + "/")
			}
		}
	}
	for _, folder := range n.Entered {
		// This notes the symlinks on the way.
		set.Locate(folder + "/")
	}
	for query, paths := range [][]string{files.Presence: r.absent, files.Content: r.reads} {
		for _, path := range paths {
			if !r.Ignores(path) {
				accounted[set.Add(path, files.Query(query))] = files.Query(query)
			}
		}
	}
	for _, path := range r.writes {
		if !r.Ignores(path) {
			written[set.Locate(path)] = false
		}
	}
	for _, access := range r.Accesses {
		switch {
		case r.Ignores(access.Path), n.IsScript() && files.IsBookkeeping(filepath.Base(access.Path)):
		case access.Use&action.Written != 0:
			path := set.Locate(access.Path)
			if n.IsScript() && access.Use&action.Looked != 0 || access.Use&action.Read != 0 && (n.IsScript() || n.Sealed && access.Found) {
				consulted = append(consulted, path)
			}
			if !access.Found {
				created = append(created, path)
			}
			if _, accounted := written[path]; !accounted {
				written[path] = access.Found && !slices.Contains(n.Earlier, path)
			}
		default:
			path := set.Add(access.Path, QueryFor(n, access))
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
	addCandidates(n, r, set, accounted)
	for _, output := range n.Outputs {
		written[output.Path] = false
	}
	for path := range written {
		set.Remove(path)
	}
	for _, path := range consulted {
		// What is no product still counts, as the step left it: a file that it
		// edited, or one that it would have used up.
		if kind := files.Lstat(path).Kind; n.Output(path) == nil && (kind == files.Absent && n.IsScript() || kind == files.File && written[path]) {
			set.Add(path, files.Content)
			delete(found, path)
		}
	}
	for _, path := range n.Quoted {
		set.Remove(path)
	}
	set.RemoveFunc(func(p files.Probe) bool { return r.Ignores(p.Path) })

	f := Footprint{Inputs: n.Answer(set), Detours: n.Mapping.Detours(set), Dated: r.Dated, Patterns: r.Patterns}
	f.Reached = reachedRoots(n, r, f.Inputs)
	t.checkInputs(n, &f, r, touches{found: found, written: written, inodes: inodes, accounted: accounted})
	findProducts(n, &f, r, written)
	listAsFound(n, &f, r, created, written)
	f.Variables, f.NamesKnown, f.SourceFiles = usedVariables(n, r), namesKnown(n, r), r.sourceFiles
	for _, input := range n.Declared {
		if _, read := accounted[input.Path]; !read && !found[input.Path] {
			f.Unread = append(f.Unread, input.Path)
		}
	}
	return f
}

// QueryFor says how much of a path matters to a step that touched it so.
func QueryFor(n *plan.Node, access action.Access) files.Query {
	switch {
	case access.Use&action.Listed != 0:
		return files.Names
	case access.Found && access.Use&(action.Read|action.Executed) != 0:
		return files.Content
	case access.Found && n.IsScript() && !files.IsSystem(filepath.Clean(access.Path)):
		// A script may go by a file's size and time, as Python does when it
		// takes a module's bytecode for its source.
		return files.Content
	}
	return files.Presence
}
