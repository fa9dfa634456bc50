package resultcache

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
)

// These are followed by the lists of folders that a run searched, which the first key
// leaves out. It serves other lists too, unless it has the exact one.
const (
	listsProbe      = rootProbe + "lists "
	exactListsProbe = rootProbe + "exact lists "
	// No path has a NUL, and no root's name starts with these.
	folderEnd, listEnd = "\x00,", "\x00;"
)

func (e *Entry) spellLists() string {
	var text strings.Builder
	for _, list := range e.node.SearchLists() {
		for _, folder := range list {
			fmt.Fprint(&text, e.node.Mapping.Text(folder), folderEnd)
		}
		text.WriteString(listEnd)
	}
	return text.String()
}

func (e *Entry) listProbes(seen *footprint.Footprint) []files.Probe {
	switch lists := e.spellLists(); {
	case lists == "":
		return nil
	case seen.NamesKnown:
		return []files.Probe{{Path: listsProbe + lists}}
	default:
		return []files.Probe{{Path: exactListsProbe + lists}}
	}
}

// otherLists returns a stored run's lists if they are not the step's. Where they have to
// be, ok is then false.
func (e *Entry) otherLists(stored []files.Probe) (lists [][]string, ok bool) {
	questions, _ := splitProbes(stored)
	own := e.spellLists()
	for _, probe := range questions {
		if probe.Path == listsProbe+own || probe.Path == exactListsProbe+own {
			return nil, true
		}
		if text, ok := strings.CutPrefix(probe.Path, listsProbe); ok {
			for list := range strings.SplitSeq(strings.TrimSuffix(e.node.Mapping.Restore(text), listEnd), listEnd) {
				lists = append(lists, slices.DeleteFunc(strings.Split(list, folderEnd), func(folder string) bool { return folder == "" }))
			}
		}
	}
	return lists, lists != nil || own == ""
}
