package ninjatool

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/internal/base/typo"
	"github.com/saggar-build/saggar/internal/build/graph"
)

func listTargets(s *session) error {
	mode, argument := "depth", ""
	if len(s.operands) > 0 {
		mode = s.operands[0]
	}
	if len(s.operands) > 1 {
		argument = s.operands[1]
	}
	switch {
	case mode == "all":
		for id := range s.numSteps() {
			for _, output := range s.graph.Outputs(id) {
				s.print(s.graph.Path(output), ": ", s.ruleOf(id), "\n")
			}
		}
	case mode == "rule" && argument == "":
		s.printSources()
	case mode == "rule":
		s.printOutputsOfRule(argument)
	case mode == "depth":
		depth := 1
		if len(s.operands) > 1 {
			depth, _ = strconv.Atoi(argument) // what is no number is no limit
		}
		roots := s.graph.Roots()
		if len(roots) == 0 && s.numSteps() > 0 {
			return graph.ErrNoRoots
		}
		return s.printTree(roots, depth, nil)
	default:
		return typo.Unknown("target tool mode", mode, "rule", "depth", "all")
	}
	return nil
}

func (s *session) printSources() {
	for id := range s.numSteps() {
		for _, input := range s.graph.Inputs(id) {
			if s.graph.Producer(input) == graph.NoStep {
				s.print(s.graph.Path(input), "\n")
			}
		}
	}
}

func (s *session) printOutputsOfRule(rule string) {
	var paths []string
	for id := range s.numSteps() {
		if s.ruleOf(id) == rule {
			paths = append(paths, s.graph.Paths(s.graph.Outputs(id))...)
		}
	}
	slices.Sort(paths)
	for _, path := range paths {
		s.print(path, "\n")
	}
}

// printTree lists files under those above them, to a depth unless that is below 1.
func (s *session) printTree(files []graph.FileID, depth int, above []graph.FileID) error {
	for _, file := range files {
		s.print(strings.Repeat("  ", len(above)), s.graph.Path(file))
		id := s.graph.Producer(file)
		if id == graph.NoStep {
			s.print("\n")
			continue
		}
		s.print(": ", s.ruleOf(id), "\n")
		if first := slices.Index(above, file); first >= 0 && depth < 1 {
			return fmt.Errorf("dependency cycle: %s -> %s", strings.Join(s.graph.Paths(above[first:]), " -> "), s.graph.Path(file))
		}
		if depth != 1 {
			if err := s.printTree(s.graph.Inputs(id), depth-1, append(above, file)); err != nil {
				return err
			}
		}
	}
	return nil
}

func rulesTool() tool {
	return tool{name: "rules", summary: "list all rules", needs: needsGraph, run: listRules, short: "d",
		usage: `usage: ninja -t rules [options]

options:
  -d     also print the description of the rule
  -h     print this message
`}
}

func listRules(s *session) error {
	for _, rule := range s.rules() {
		s.print(rule.Name)
		if rule.HasDescription && s.has("d") {
			s.print(": ", rule.Description)
		}
		s.print("\n")
	}
	return nil
}

// rules returns the declared rules, or else those that the steps name.
func (s *session) rules() []graph.Rule {
	if declared, ok := s.graph.Recipes.(graph.Rules); ok {
		return declared.Rules()
	}
	used := map[string]bool{}
	for id := range s.numSteps() {
		used[s.ruleOf(id)] = true
	}
	var rules []graph.Rule
	for _, name := range slices.Sorted(maps.Keys(used)) {
		rules = append(rules, graph.Rule{Name: name})
	}
	return rules
}
