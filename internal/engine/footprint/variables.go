package footprint

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain"
)

// usedVariables returns those of a node's influences whose whole values mattered to a run.
func usedVariables(n *plan.Node, r *Run) []string {
	used := slices.Clone(r.used)
	switch {
	case r.Uncacheable != "" || slices.ContainsFunc(n.Plans, func(planned driver.Plan) bool { return planned.Uncacheable != "" }):
		// Something about the run is not known.
		used = driver.Influenced(n.Env.Influences)
	case n.Part != "":
		// No driver accounts for one action, and one that sets a date is not stored.
		used = driver.Influenced(n.Env.Influences, driver.MessageEffect, driver.ListEffect)
	case r.Output.Len() > 0:
		used = append(used, driver.Influenced(n.Env.Influences, driver.MessageEffect)...)
	}
	slices.Sort(used)
	return slices.Compact(used)
}

// addCandidates makes inputs of the files that the variables' folders offer a run, so that
// they count by their content, and must have held still. That a folder exists is then no
// input, unless something else led there.
func addCandidates(n *plan.Node, r *Run, set *files.Set, accounted map[string]files.Query) {
	folders := n.SearchedFolders()
	if len(folders) == 0 {
		return
	}
	candidates := slices.Concat(n.Candidates(set.Paths())...)
	ways := slices.Concat(candidates, r.reads)
	for _, path := range candidates {
		if filepath.IsAbs(path) {
			accounted[set.Add(path, files.Content)] = files.Content
		}
	}
	for _, access := range r.Accesses {
		if access.Found && access.Use != action.Looked {
			ways = append(ways, access.Path)
		}
	}
	for _, command := range n.Commands {
		ways = append(ways, command.Args...)
	}
	unrelated := map[files.Probe]bool{}
	for _, folder := range folders {
		if files.Stat(folder).Kind == files.Folder && !slices.ContainsFunc(ways, func(way string) bool { return strings.Contains(way, strings.TrimPrefix(folder, n.Dir+"/")) }) {
			unrelated[files.Probe{Path: files.NewSet().Locate(folder + "/")}] = true
		}
	}
	set.RemoveFunc(func(p files.Probe) bool { return unrelated[p] })
}

// namesKnown reports whether a run's paths show every name that it sought along its lists
// of folders. Resolving a path hides a name that starts with "..", so there must be none.
// Each search tries the first list first, so it would show there.
func namesKnown(n *plan.Node, r *Run) bool {
	if len(n.Plans) != 1 || len(n.Plans[0].SearchLists) == 0 {
		return false
	}
	var prefixes []string
	for _, folder := range slices.Concat(n.Plans[0].SearchLists...) {
		prefixes = append(prefixes, strings.TrimRight(toolchain.Abs(n.Dir, folder), "/")+"/")
	}
	first := prefixes[:len(n.Plans[0].SearchLists[0])]
	for _, path := range r.touched() {
		goesUp := func(prefix string) bool {
			rest, ok := strings.CutPrefix(path, prefix)
			return ok && strings.HasPrefix(filepath.Clean("./"+rest), "..")
		}
		if strings.Contains(path, "/..") && slices.ContainsFunc(prefixes, goesUp) {
			return false
		}
	}
	// A compiler passes over a folder that is missing, or that is also the system's.
	isFirst := func(path string) bool {
		return slices.ContainsFunc(first, func(prefix string) bool {
			return strings.HasPrefix(path, prefix) && len(path) > len(prefix) && files.Stat(prefix).Kind == files.Folder
		})
	}
	return slices.ContainsFunc(r.absent, isFirst) || slices.ContainsFunc(r.Accesses, func(access action.Access) bool { return !access.Found && isFirst(access.Path) })
}
