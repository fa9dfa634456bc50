package plan

import (
	"iter"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/toolchain"
)

// influences returns those of the drivers' that hold for the whole step: each of its
// tools that heeds the variable has one, and neither the command nor the user has
// named it. set are the entries that the step has in any environment.
func (n *Node) influences(set []string) (all []driver.Influence) {
	if n.UnknownCode != "" {
		return nil
	}
	named := slices.Concat(set, n.expanded, n.Planner.Settings.PassEnv)
	for i := range n.Plans {
		for _, influence := range n.Plans[i].Influences {
			holds := !overlaps(influence.Variable, named)
			for j, c := range n.Calls {
				if holds && j != i && !slices.ContainsFunc(n.Plans[j].Influences, func(other driver.Influence) bool { return other.Variable == influence.Variable }) {
					holds = !overlaps(influence.Variable, slices.Concat(c.Tool.Variables.Keyed, localeVariables()))
				}
			}
			if holds {
				all = append(all, influence)
			}
		}
	}
	return all
}

// overlaps compares a variable with names or entries. Either may end in *.
func overlaps(variable string, names []string) bool {
	return len(toolchain.Select(names, []string{variable}))+len(toolchain.Select([]string{variable}, names)) > 0
}

// Whole returns the keyed entries that count by their values in every run.
func (e *Environment) Whole() []string {
	byEffect := toolchain.Select(e.Keyed, driver.Influenced(e.Influences))
	return slices.DeleteFunc(slices.Clone(e.Keyed), func(entry string) bool { return slices.Contains(byEffect, entry) })
}

// folderList returns a variable's value. One that is set but empty has one empty entry.
func folderList(env []string, variable string) string {
	value, set := toolchain.LookupEnv(env, variable)
	if set && value == "" {
		return "."
	}
	return value
}

// searches yields those of the step, each with its variable's value.
func (e *Environment) searches() iter.Seq2[*driver.Influence, string] {
	return func(yield func(*driver.Influence, string) bool) {
		for i := range e.Influences {
			if influence := &e.Influences[i]; influence.Effect == driver.SearchEffect && !yield(influence, folderList(e.Keyed, influence.Variable)) {
				return
			}
		}
	}
}

// SearchedFolders returns the folders that the variables list for searches.
func (n *Node) SearchedFolders() (folders []string) {
	for _, value := range n.Env.searches() {
		folders = append(folders, listedFolders(value, n.Dir)...)
	}
	return folders
}

// Candidates returns, for each search, the files that it offers a run which touched the
// paths. Two values of a variable with the same candidates end every look-up alike.
func (n *Node) Candidates(touched iter.Seq[string]) (candidates [][]string) {
	for influence, value := range n.Env.searches() {
		var found []string
		if value != "" {
			found = n.Planner.search(&influence.Search, value, n.Dir, soughtNames(&influence.Search, touched))
		}
		candidates = append(candidates, found)
	}
	return candidates
}

// heeded returns the caller's variables of which any change makes the step out of date.
// used are those of its influences whose whole values mattered.
func (e *Environment) heeded(used []string) []string {
	byEffect := driver.Influenced(e.Influences, driver.NoEffect, driver.DateEffect, driver.MessageEffect, driver.SearchEffect)
	return slices.DeleteFunc(slices.Clone(e.names), func(name string) bool { return slices.Contains(byEffect, name) && !slices.Contains(used, name) })
}

// searchConditions hold while each search offers what it does now.
func (n *Node) searchConditions(inputs []files.FileState) (conditions Conditions) {
	for influence := range n.Env.searches() {
		s := &influence.Search
		// No name has a slash.
		detail := strings.Join([]string{
			s.Containing, strings.Join(s.Subfolders, "/"), strings.Join(s.Siblings, "/"), strings.Join(soughtNames(s, files.Paths(inputs)), "/"), n.Dir,
		}, "\x01")
		conditions += Conditions(strings.Join([]string{onSearch, influence.Variable, detail, n.Planner.evaluateSearch(influence.Variable, detail), ""}, "\x00"))
	}
	return conditions
}

// evaluateSearch is worked out anew each time, since a build may add to the folders.
func (p *Planner) evaluateSearch(variable, detail string) string {
	value := folderList(p.Env, variable)
	parts := strings.SplitN(detail, "\x01", 5)
	if value == "" || len(parts) < 5 {
		return ""
	}
	search := driver.Search{Containing: parts[0], Subfolders: strings.Split(parts[1], "/"), Siblings: strings.Split(parts[2], "/")}
	found := p.search(&search, value, parts[4], strings.Split(parts[3], "/"))
	if len(found) == 0 {
		return ""
	}
	return digest.Of([]byte(strings.Join(found, "\x00"))).String()
}
