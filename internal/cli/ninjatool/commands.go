package ninjatool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/build/graph"
)

func commandsTool() tool {
	return tool{name: "commands", summary: "list all commands required to rebuild given targets",
		needs: needsGraph, run: listCommands, short: "s",
		usage: `usage: ninja -t commands [options] [targets]

options:
  -s     only print the final command to build [target], not the whole chain
`}
}

func listCommands(s *session) error {
	targets, err := s.graph.Targets(s.operands)
	if err != nil {
		return err
	}
	var steps []graph.StepID
	if s.has("s") {
		seen := map[graph.StepID]bool{graph.NoStep: true}
		for _, target := range targets {
			if id := s.graph.Producer(target); !seen[id] {
				seen[id], steps = true, append(steps, id)
			}
		}
	} else {
		steps = s.stepsFor(targets)
	}
	for _, id := range slices.DeleteFunc(steps, s.isPhony) {
		recipe, err := s.recipe(id)
		if err != nil {
			return err
		}
		s.print(recipe.Command, "\n")
	}
	return nil
}

func (s *session) isPhony(id graph.StepID) bool { return s.graph.Traits(id).Phony }

func compdbTool() tool {
	return tool{name: "compdb", summary: "dump JSON compilation database to stdout",
		needs: needsGraph, run: compdbOfRules, short: "x",
		usage: `usage: ninja -t compdb [options] [rules]

options:
  -x     expand @rspfile style response file invocations
`}
}

func compdbOfRules(s *session) error {
	var steps []graph.StepID
	for id := range s.numSteps() {
		if len(s.operands) == 0 || slices.Contains(s.operands, s.ruleOf(id)) {
			steps = append(steps, id)
		}
	}
	return s.printCompdb(steps)
}

const compdbTargetsUsage = `usage: ninja -t compdb [-hx] target [targets]

options:
  -h     display this help message
  -x     expand @rspfile style response file invocations
`

func compdbTargetsTool() tool {
	return tool{name: "compdb-targets", summary: "dump JSON compilation database for a given list of targets to stdout",
		needs: needsGraph, run: compdbOfTargets, short: "x", usage: compdbTargetsUsage}
}

func compdbOfTargets(s *session) error {
	if len(s.operands) == 0 {
		s.printError("error", errors.New("compdb-targets expects the name of at least one target"))
		s.print(compdbTargetsUsage)
		return exitCode(1)
	}
	targets, err := s.graph.Targets(s.operands)
	if err != nil {
		return fatal{err}
	}
	for _, target := range targets {
		if s.graph.Producer(target) == graph.NoStep {
			return fatal{fmt.Errorf("'%s' is not a target (i.e. it is not an output of any `build` statement)", s.graph.Path(target))}
		}
	}
	return s.printCompdb(slices.DeleteFunc(s.stepsFor(targets), s.isPhony))
}

func (s *session) printCompdb(steps []graph.StepID) error {
	// Getwd prefers $PWD, where ninja gives the real path.
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	s.print("[")
	separator := ""
	for _, id := range steps {
		inputs := s.graph.Inputs(id)
		if len(inputs) == 0 {
			continue
		}
		recipe, err := s.recipe(id)
		if err != nil {
			return err
		}
		if s.has("x") {
			recipe.Command = inlineResponseFile(recipe)
		}
		s.print(separator, "\n  {\n")
		s.printField("directory", dir, ",\n")
		s.printField("command", recipe.Command, ",\n")
		s.printField("file", s.graph.Path(inputs[0]), ",\n")
		s.printField("output", s.graph.FirstOutput(id), "\n  }")
		separator = ","
	}
	s.print("\n]\n")
	return nil
}

// printField writes a JSON member. Unlike encoding/json, it keeps bytes that are
// not UTF-8, without which a Latin-1 path would name another file.
func (s *session) printField(name, value, after string) {
	const named, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	s.print(`    "`, name, `": "`)
	start := 0
	for i := range len(value) {
		c := value[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		s.print(value[start:i])
		start = i + 1
		if at := strings.IndexByte(named, c); at >= 0 {
			s.print(`\`, letters[at:at+1])
		} else {
			s.printf(`\u%04x`, c)
		}
	}
	s.print(value[start:], `"`, after)
}

// inlineResponseFile puts a response file's content in place of the argument
// that names it, in the spellings that ninja knows.
func inlineResponseFile(recipe graph.Recipe) string {
	before, after, found := strings.Cut(recipe.Command, recipe.ResponseFile)
	if found && recipe.ResponseFile != "" {
		for _, lead := range []string{"@", "-f ", "--option-file="} {
			if before, ok := strings.CutSuffix(before, lead); ok {
				return before + strings.ReplaceAll(recipe.ResponseContent, "\n", " ") + after
			}
		}
	}
	return recipe.Command
}
