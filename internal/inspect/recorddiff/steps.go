// Package recorddiff tells what differs between two records of one step.
package recorddiff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/store/record"
	"github.com/saggar-build/saggar/toolchain"
)

// Subject is the kind of thing that differs.
type Subject string

// The subjects, in the order in which Steps reports them.
const (
	Folder   Subject = "folder"
	Tool     Subject = "tool"
	Flags    Subject = "flags"
	Variable Subject = "variable"
	Input    Subject = "input"
)

// Difference is one thing that differs.
type Difference struct {
	Subject Subject
	// Name is the path of a tool or an input, or the name of a variable or a root.
	Name string
	// Before and After are what only that side had: flags, or else one value,
	// version or description of content. A side is empty where the thing was not
	// there at all.
	Before, After []string
}

// Steps returns what differs between two steps that were read in full. Their
// own folders, and relocated roots, are left out of the comparison.
func Steps(before, after *record.Step) []Difference {
	b, a := newSide(before, after), newSide(after, before)
	found := boundFolders(before, after)
	// An equal key vouches for all but the inputs.
	if before.Key.IsZero() || before.Key != after.Key {
		if before.Dir != after.Dir && b.roots.Replace(before.Dir) != a.roots.Replace(after.Dir) {
			found = append(found, Difference{Subject: Folder, Before: []string{before.Dir}, After: []string{after.Dir}})
		}
		found = append(found, byName(Tool, b.tools(), a.tools())...)
		found = append(found, flags(b.words(), a.words())...)
		found = append(found, byName(Variable, b.variables(), a.variables())...)
	}
	return append(found, inputs(b, a)...)
}

// boundFolders are the roots that have moved, and that a step which missed could not do without.
func boundFolders(before, after *record.Step) (found []Difference) {
	for _, now := range allRoots(after) {
		named := func(root driver.Root) bool { return root.Name == now.Name }
		earlier := allRoots(before)
		i := slices.IndexFunc(earlier, named)
		// A run that came from the cache does not say what binds it.
		binds := slices.ContainsFunc(before.Bound, named) || before.Result == record.Cached && slices.ContainsFunc(after.Bound, named)
		if i >= 0 && earlier[i].Path != now.Path && binds && after.Missed != "" {
			found = append(found, Difference{Subject: Folder, Name: now.Name, Before: []string{earlier[i].Path}, After: []string{now.Path}})
		}
	}
	return found
}

// allRoots includes those that the step did not rename.
func allRoots(step *record.Step) []driver.Root { return relocate.Mapping(step.Roots).Union(step.Bound) }

// side is one of the two steps.
type side struct {
	*record.Step
	// roots gives relocated folders their stable names. neutral does that too,
	// and hides the scratch and build folders.
	roots, neutral replacer
	other          *record.Step
}

func newSide(step, other *record.Step) side {
	var roots []driver.Root
	// Stable names would set every path apart from those of a step that has none.
	if theirs := allRoots(other); len(theirs) > 0 && !slices.Equal(allRoots(step), theirs) {
		roots = allRoots(step)
	}
	all := append(slices.Clone(roots), driver.Root{Path: step.Scratch, Name: driver.Scratch})
	if step.Dir != other.Dir {
		// Of two roots with one path, the later is used.
		all = append([]driver.Root{{Path: step.Dir, Name: "."}, {Path: checkout(step.Dir, other.Dir), Name: "{checkout}"}}, all...)
	}
	return side{Step: step, roots: newReplacer(roots), neutral: newReplacer(all), other: other}
}

// replacer gives folders their names, wherever a path starts with one.
type replacer relocate.Mapping

func newReplacer(roots []driver.Root) replacer {
	roots = slices.DeleteFunc(roots, func(root driver.Root) bool { return len(root.Path) <= 1 })
	slices.SortStableFunc(roots, func(a, b driver.Root) int { return len(a.Path) - len(b.Path) })
	return roots
}

func (r replacer) Replace(text string) string {
	// The mapping sets each name between NULs.
	return strings.ReplaceAll(relocate.Mapping(r).Text(text), "\x00", "")
}

func (s side) tools() map[string]string {
	tools := map[string]string{}
	for _, tool := range s.Tools {
		tools[s.neutral.Replace(tool.Path)] = strings.TrimSpace(tool.Family+" "+tool.Version) + " (" + tool.Digest.Short() + ")"
	}
	return tools
}

// words is the commands, and then the response files that Saggar wrote.
func (s side) words() []string {
	var words []string
	if s.Opaque != "" || s.other.Opaque != "" {
		words = strings.Fields(s.Command)
	} else {
		for _, command := range s.Commands {
			words = append(words, command.Args...)
		}
		if s.Threads > 0 && len(words) > 0 {
			words = words[:len(words)-1]
		}
	}
	for _, file := range s.Prepared {
		words = append(words, strings.Fields(string(file.Content))...)
	}
	for i, word := range words {
		words[i] = s.neutral.Replace(word)
	}
	return words
}

// variables leaves out those that never make a step run or miss.
func (s side) variables() map[string]string {
	unkeyed := toolchain.Select(s.Env, append(driver.AlwaysPassed(), "TMPDIR", "TMP", "TEMP"))
	variables := map[string]string{}
	for _, entry := range s.Env {
		name, value, _ := strings.Cut(entry, "=")
		counts := !slices.Contains(unkeyed, entry)
		// Records of opaque steps, and older ones, do not say.
		if len(s.Keyed) > 0 && len(s.other.Keyed) > 0 {
			counts = slices.Contains(s.Keyed, name)
		}
		if counts {
			variables[name] = s.neutral.Replace(value)
		}
	}
	return variables
}

func byName(subject Subject, before, after map[string]string) []Difference {
	union := maps.Clone(before)
	maps.Copy(union, after)
	var found []Difference
	for _, name := range slices.Sorted(maps.Keys(union)) {
		d := Difference{Subject: subject, Name: name}
		if value, ok := before[name]; ok {
			d.Before = []string{value}
		}
		if value, ok := after[name]; ok {
			d.After = []string{value}
		}
		if !slices.Equal(d.Before, d.After) {
			found = append(found, d)
		}
	}
	return found
}

// flags returns the words that only one side has. If only their order differs,
// it returns the stretch in which it does.
func flags(before, after []string) []Difference {
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	if len(before)+len(after) == 0 {
		return nil
	}
	if gone, added := without(before, after), without(after, before); len(gone)+len(added) > 0 {
		before, after = gone, added
	}
	return []Difference{{Subject: Flags, Before: before, After: after}}
}

// without returns words, less one occurrence of each of the others.
func without(words, others []string) []string {
	counts := map[string]int{}
	for _, word := range others {
		counts[word]++
	}
	var rest []string
	for _, word := range words {
		if counts[word]--; counts[word] < 0 {
			rest = append(rest, word)
		}
	}
	return rest
}

// inputs puts first the paths that both runs touched. Those that only one did
// mostly follow from another difference.
func inputs(before, after side) []Difference {
	earlier, keys := map[string]files.Entry{}, map[string]string{}
	for _, entry := range before.allInputs() {
		keys[entry.Path] = before.neutral.Replace(entry.Path)
		earlier[keys[entry.Path]] = entry
	}
	var changed, oneSided []Difference
	for _, entry := range after.allInputs() {
		// A file that both read is one file, even if it is in the folder of only one.
		key := cmp.Or(keys[entry.Path], after.neutral.Replace(entry.Path))
		old, shared := earlier[key]
		delete(earlier, key)
		d := Difference{Subject: Input, Name: entry.Path, After: describe(entry)}
		switch {
		case shared && (old.Kind != entry.Kind || old.Query == entry.Query && old.Digest != entry.Digest):
			d.Before = describe(old)
			changed = append(changed, d)
		case !shared && hasContent(entry):
			oneSided = append(oneSided, d)
		}
	}
	// A step that failed stopped before it had read everything.
	if after.Result != record.Failed {
		for _, key := range slices.Sorted(maps.Keys(earlier)) {
			if entry := earlier[key]; hasContent(entry) {
				oneSided = append(oneSided, Difference{Subject: Input, Name: entry.Path, Before: describe(entry)})
			}
		}
	}
	return append(changed, oneSided...)
}

// allInputs includes the tools' files, and has each path once.
func (s side) allInputs() []files.Entry {
	all := slices.Clone(s.Inputs)
	for _, tool := range s.Tools {
		all = append(all, tool.Files...)
	}
	// Of one path's entries, the one that asks most comes first, and stays.
	slices.SortStableFunc(all, func(a, b files.Entry) int {
		if order := strings.Compare(a.Path, b.Path); order != 0 {
			return order
		}
		return int(b.Query) - int(a.Query)
	})
	return slices.CompactFunc(all, func(a, b files.Entry) bool { return a.Path == b.Path })
}

func hasContent(entry files.Entry) bool { return entry.Kind == files.File && !entry.Digest.IsZero() }

func describe(entry files.Entry) []string {
	if entry.Digest.IsZero() {
		return []string{entry.Kind.String()}
	}
	return []string{entry.Kind.String() + " " + entry.Digest.Short()}
}
