package resultcache

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/relocate"
)

// A stored set of probes starts with those that ask about a root. Each is one of
// these prefixes, which no path can start with, and the root's name.
const (
	rootProbe = "\x00?"
	// boundProbe asks where the root is.
	boundProbe = rootProbe + "bound "
	// visibleProbe asks the same, and says that the command did not rename the root.
	visibleProbe = rootProbe + "visible "
	// temporaryProbe asks whether the root is temporary, so that the program may see its name.
	temporaryProbe = rootProbe + "temporary "
	// datedProbe is followed by a file's path, and asks for its time.
	datedProbe = rootProbe + "dated "
	// patternProbe is followed by a pattern, and asks for the names that match it.
	patternProbe = rootProbe + "pattern "
)

// spell returns the probes that the cache keeps for a run, and the input that
// answers each but the roots'. From another folder, two ways to one file may
// lead to two files. Nothing says which way the step took, so both are kept.
func (e *Entry) spell(seen *footprint.Footprint, bound relocate.Mapping) (probes []files.Probe, answers []files.FileState) {
	for _, root := range e.node.Mapping {
		switch {
		case slices.Contains(e.node.Visible, root):
			probes = append(probes, files.Probe{Path: visibleProbe + root.Name})
		case slices.Contains(bound, root):
			probes = append(probes, files.Probe{Path: boundProbe + root.Name})
		}
		if root.Temporary {
			probes = append(probes, files.Probe{Path: temporaryProbe + root.Name})
		}
	}
	for _, path := range seen.Dated {
		probes = append(probes, files.Probe{Path: datedProbe + e.node.Mapping.Path(path)})
	}
	for _, pattern := range seen.Patterns {
		probes = append(probes, files.Probe{Path: patternProbe + e.node.Mapping.Path(pattern)})
	}
	probes = slices.Concat(probes, variableProbes(seen.Variables), e.listProbes(seen))
	answers = slices.Clip(seen.Inputs)
	for _, input := range seen.Inputs {
		probes = append(probes, files.Probe{Path: e.node.Mapping.Path(input.Path), Query: input.Query})
	}
	if len(e.node.Mapping) == 0 {
		return probes, answers
	}
	declared := map[string]bool{}
	for _, input := range e.node.Declared {
		declared[input.Path] = true
	}
	for _, input := range seen.Inputs {
		var others []string
		if !declared[input.Path] && (input.Kind != files.Folder || input.Query == files.Names) {
			others = e.node.Mapping.FromOutside(input.Path, seen.Reached)
		}
		for _, detour := range seen.Detours {
			if path, ok := detour.Path(input.Path); ok {
				others = append(others, path)
			}
		}
		for _, path := range others {
			probes, answers = append(probes, files.Probe{Path: path, Query: input.Query}), append(answers, input)
		}
	}
	return probes, answers
}

// splitProbes separates a stored set's probes for roots from those for files.
func splitProbes(stored []files.Probe) (roots, paths []files.Probe) {
	n := 0
	for n < len(stored) && strings.HasPrefix(stored[n].Path, rootProbe) {
		n++
	}
	return stored[:n], stored[n:]
}

// rootsIn returns this build's roots that stored probes name after a prefix.
func (e *Entry) rootsIn(stored []files.Probe, prefixes ...string) relocate.Mapping {
	roots, _ := splitProbes(stored)
	return e.node.Mapping.Filter(func(root driver.Root) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return slices.Contains(roots, files.Probe{Path: prefix + root.Name}) })
	})
}

// here spells a stored set's probes for files as paths of this build.
func (e *Entry) here(stored []files.Probe) []files.Probe {
	_, stored = splitProbes(stored)
	if len(e.node.Mapping) == 0 {
		return stored
	}
	probes := slices.Clone(stored)
	for i := range probes {
		if path := e.node.Mapping.Restore(probes[i].Path); path != probes[i].Path {
			probes[i].Path = filepath.Clean(path)
		}
	}
	return probes
}

// distinct joins the answers to stored probes with some more, and drops the repeats.
func (e *Entry) distinct(inputs, more []files.FileState) []files.FileState {
	if len(e.node.Mapping)+len(more) == 0 {
		return inputs
	}
	inputs = append(inputs, more...)
	slices.SortFunc(inputs, func(a, b files.FileState) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Query, b.Query))
	})
	return slices.CompactFunc(inputs, func(a, b files.FileState) bool { return a.Probe == b.Probe })
}
