package known

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/relocate"
)

// spell returns the probes that the cache keeps for a run's inputs, and the
// input that answers each. From another folder, two ways to one file may lead to
// two files. Nothing says which way the step took, so both are kept.
func (w *work) spell(inputs []files.Sighting, detours []relocate.Detour) (probes []files.Probe, answers []files.Sighting) {
	probes, answers = make([]files.Probe, len(inputs)), slices.Clip(inputs)
	for i := range inputs {
		probes[i] = files.Probe{Path: w.mapping.Path(inputs[i].Path), Query: inputs[i].Query}
	}
	if len(w.mapping) == 0 {
		return probes, answers
	}
	linked := slices.ContainsFunc(inputs, w.linksToRoot)
	for i, input := range inputs {
		if linked && probes[i].Path != input.Path {
			probes, answers = append(probes, input.Probe), append(answers, input)
		}
		for _, detour := range detours {
			if path, ok := detour.Path(input.Path); ok {
				probes, answers = append(probes, files.Probe{Path: path, Query: input.Query}), append(answers, input)
			}
		}
	}
	return probes, answers
}

// linksToRoot finds a symlink that leads into one of this build's roots from
// wherever the project is copied to.
func (w *work) linksToRoot(input files.Sighting) bool {
	if input.Kind != files.Symlink {
		return false
	}
	target, _ := os.Readlink(input.Path)
	if w.mapping.Path(input.Path) != input.Path && !filepath.IsAbs(target) {
		return false
	}
	target, _ = filepath.EvalSymlinks(input.Path)
	return w.mapping.Path(target) != target
}

// here spells stored probes as paths of this build.
func (w *work) here(stored []files.Probe) []files.Probe {
	if len(w.mapping) == 0 {
		return stored
	}
	probes := slices.Clone(stored)
	for i := range probes {
		if path := w.mapping.Restore(probes[i].Path); path != probes[i].Path {
			probes[i].Path = filepath.Clean(path)
		}
	}
	return probes
}

// distinct drops the repeats among the answers to stored probes.
func (w *work) distinct(inputs []files.Sighting) []files.Sighting {
	if len(w.mapping) == 0 {
		return inputs
	}
	slices.SortFunc(inputs, func(a, b files.Sighting) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Query, b.Query))
	})
	return slices.CompactFunc(inputs, func(a, b files.Sighting) bool { return a.Probe == b.Probe })
}
