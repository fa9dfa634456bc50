package recorddiff

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/store/record"
)

// Report is what differs between two builds. Steps are named by their first
// output, as the second build spells it if that has the step.
type Report struct {
	// Compared counts the steps that both builds have.
	Compared int
	// Changes are sorted by subject, and then the most widespread first.
	Changes []Change
	// Outputs are the steps that came out differently.
	Outputs []Outcome
	// OnlyBefore and OnlyAfter are steps that the other build lacks, or found up to date.
	OnlyBefore, OnlyAfter []string
}

// Change is one difference, and all the steps that have it.
type Change struct {
	Difference
	Steps []string
}

// Why says what accounts for a step's different outcome.
type Why string

// The values of Why.
const (
	// Changed steps have a Change of their own.
	Changed Why = "changed"
	// Inherited steps differ only in what other steps made for them.
	Inherited Why = "inherited"
	// Unexplained steps differ in nothing that is on record, but perhaps their folder.
	Unexplained Why = "unexplained"
)

// Outcome is a step whose outputs differ, or that failed in only one build.
type Outcome struct {
	Step          string
	Why           Why
	Before, After record.Result
}

// Builds compares the steps that two builds share. They may be from different
// folders and machines.
func Builds(before, after *record.Record) Report {
	makers := map[string]string{}
	for step := range after.Steps(record.Full) {
		for _, product := range step.Products {
			makers[product.Path] = step.ID
		}
	}
	var report Report
	pairs := report.match(slices.Collect(before.Steps(record.Brief)), slices.Collect(after.Steps(record.Brief)))
	index := map[string]int{}
	for _, pair := range pairs {
		b, a := before.Step(pair[0].ID), after.Step(pair[1].ID)
		if b == nil || a == nil {
			continue
		}
		report.Compared++
		var changed, inherits bool
		for _, d := range Steps(b, a) {
			if maker := makers[d.Name]; d.Subject == Input && maker != "" && maker != a.ID && !d.isOneSided() {
				inherits = true
				continue
			}
			// Every step has another folder, and few outputs depend on it.
			changed = changed || d.Subject != Folder
			key := fmt.Sprintf("%q", d)
			if _, seen := index[key]; !seen {
				index[key], report.Changes = len(report.Changes), append(report.Changes, Change{Difference: d})
			}
			change := &report.Changes[index[key]]
			change.Steps = append(change.Steps, a.Name())
		}
		if (b.Result == record.Failed) != (a.Result == record.Failed) || outputsDiffer(b, a) {
			why := Unexplained
			if changed {
				why = Changed
			} else if inherits {
				why = Inherited
			}
			report.Outputs = append(report.Outputs, Outcome{Step: a.Name(), Why: why, Before: b.Result, After: a.Result})
		}
	}
	subjects := []Subject{Folder, Tool, Flags, Variable, Input}
	slices.SortStableFunc(report.Changes, func(x, y Change) int {
		// A file that only one side read mostly follows from another change.
		return cmp.Or(slices.Index(subjects, x.Subject)-slices.Index(subjects, y.Subject), x.rank()-y.rank(), len(y.Steps)-len(x.Steps))
	})
	return report
}

func (d Difference) isOneSided() bool { return len(d.Before) == 0 || len(d.After) == 0 }

func (c Change) rank() int {
	if c.Subject == Input && c.isOneSided() {
		return 1
	}
	return 0
}

// slashed gives paths from any system one spelling.
func slashed(path string) string { return strings.ReplaceAll(path, `\`, "/") }

// match pairs steps by their first output within the build folder, and then those
// left by its base name and their source's, as installers' folders have random names.
func (r *Report) match(before, after []*record.Step) (pairs [][2]*record.Step) {
	inFolder := func(s *record.Step) string { return strings.TrimPrefix(slashed(s.Name()), slashed(s.Dir)+"/") }
	source := func(s *record.Step) string { return path.Base(slashed(cmp.Or(s.Sources...))) }
	partners := map[*record.Step]*record.Step{}
	for _, key := range []func(*record.Step) string{
		func(s *record.Step) string { return s.Dir + "\x00" + inFolder(s) },
		inFolder,
		func(s *record.Step) string { return path.Base(slashed(s.Name())) + "\x00" + source(s) },
	} {
		waiting := map[string][]*record.Step{}
		for _, b := range before {
			if partners[b] == nil {
				waiting[key(b)] = append(waiting[key(b)], b)
			}
		}
		for _, a := range after {
			if same := waiting[key(a)]; partners[a] == nil && len(same) > 0 {
				partners[a], partners[same[0]], waiting[key(a)] = same[0], a, same[1:]
			}
		}
	}
	for _, b := range before {
		if partners[b] == nil {
			r.OnlyBefore = append(r.OnlyBefore, b.Name())
		}
	}
	for _, a := range after {
		if partners[a] == nil {
			r.OnlyAfter = append(r.OnlyAfter, a.Name())
		} else {
			pairs = append(pairs, [2]*record.Step{partners[a], a})
		}
	}
	return pairs
}

// checkout takes two build folders that end alike, as /a/app/build and
// /b/app/build do, for the same place in two checkouts, and returns the part of
// dir before that ending. It is empty if there is none.
func checkout(dir, other string) string {
	ours, theirs := slashed(dir), slashed(other)
	// Counting stops short of the top of the file system.
	for ours != theirs && path.Base(ours) == path.Base(theirs) && min(strings.Count(ours, "/"), strings.Count(theirs, "/")) > 1 {
		ours, theirs = ours[:strings.LastIndexByte(ours, '/')], theirs[:strings.LastIndexByte(theirs, '/')]
	}
	if len(ours) == len(dir) {
		return ""
	}
	return dir[:len(ours)]
}

// outputsDiffer compares the outputs that have the same name. Depfiles are left out,
// since they name their folder and are never shipped.
func outputsDiffer(before, after *record.Step) bool {
	digests := func(s *record.Step) map[string]string {
		byName := map[string]string{}
		for _, product := range s.Products {
			if base := path.Base(slashed(product.Path)); hasContent(product) && path.Ext(base) != ".d" {
				byName[base] += product.Digest.String()
			}
		}
		return byName
	}
	earlier := digests(before)
	for base, now := range digests(after) {
		if then, ok := earlier[base]; ok && then != now {
			return true
		}
	}
	return false
}
