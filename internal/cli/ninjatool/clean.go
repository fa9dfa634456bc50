package ninjatool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/saggar-build/saggar/internal/build/graph"
)

func cleanTool() tool {
	return tool{name: "clean", summary: "clean built files", needs: needsGraph, run: clean, short: "gr",
		usage: `usage: ninja -t clean [options] [targets]

options:
  -g     also clean files marked as ninja generator output
  -r     interpret targets as a list of rules to clean instead
`}
}

func clean(s *session) error {
	if s.has("r") && len(s.operands) == 0 {
		return errors.New("expected a rule to clean")
	}
	c := startCleaning(s)
	for _, operand := range s.operands {
		if s.has("r") {
			c.cleanRule(operand)
		} else {
			c.cleanTarget(operand)
		}
	}
	if len(s.operands) == 0 {
		for id := range s.numSteps() {
			if s.has("g") || !s.graph.Traits(id).Generator {
				c.cleanStep(id, s.graph.Outputs(id)...)
			}
		}
	}
	return c.done()
}

func cleanDead(s *session) error {
	c := startCleaning(s)
	isInput := make([]bool, s.graph.NumFiles())
	for id := range s.numSteps() {
		for _, input := range s.graph.Inputs(id) {
			isInput[input] = true
		}
	}
	for _, entry := range s.journal.Entries() {
		if file, ok := s.graph.Lookup(entry.Output); !ok || s.graph.Producer(file) == graph.NoStep && !isInput[file] {
			c.remove(entry.Output)
		}
	}
	return c.done()
}

type cleaner struct {
	*session
	listing bool
	tried   map[string]bool
	visited map[graph.FileID]bool
	removed int
	failed  bool
}

func startCleaning(s *session) *cleaner {
	c := &cleaner{session: s, listing: s.Verbose || s.DryRun, tried: map[string]bool{}, visited: map[graph.FileID]bool{}}
	if c.listing {
		s.print("Cleaning...\n")
	} else {
		s.print("Cleaning... ")
	}
	_ = s.out.Flush()
	// Dyndep files name more outputs, and are about to be removed themselves.
	for id := range s.numSteps() {
		_ = s.loadDyndep(id)
	}
	return c
}

func (c *cleaner) done() error {
	c.printf("%d files.\n", c.removed)
	if c.failed {
		return exitCode(1)
	}
	return nil
}

func (c *cleaner) fail(format string, args ...any) {
	c.printError("error", fmt.Sprintf(format, args...))
	c.failed = true
}

func (c *cleaner) list(kind, name string) {
	if c.listing {
		c.print(kind, " ", name, "\n")
	}
}

func (c *cleaner) cleanRule(name string) {
	if !slices.ContainsFunc(c.rules(), func(rule graph.Rule) bool { return rule.Name == name }) {
		c.fail("unknown rule '%s'", name)
		return
	}
	c.list("Rule", name)
	for id := range c.numSteps() {
		if c.ruleOf(id) == name {
			for _, output := range c.graph.Outputs(id) {
				c.cleanStep(id, output)
			}
		}
	}
}

func (c *cleaner) cleanTarget(name string) {
	path := graph.Canonical(name)
	file, ok := c.graph.Lookup(path)
	switch {
	case name == "":
		c.fail("failed to canonicalize '': empty path")
	case !ok:
		c.fail("unknown target '%s'", path)
	default:
		c.list("Target", path)
		c.cleanWithInputs(file)
	}
}

func (c *cleaner) cleanWithInputs(file graph.FileID) {
	id := c.graph.Producer(file)
	if id == graph.NoStep || c.visited[file] {
		return
	}
	c.visited[file] = true
	c.cleanStep(id, file)
	for _, input := range c.graph.Inputs(id) {
		c.cleanWithInputs(input)
	}
}

// cleanStep removes some outputs of a step, its depfile and its response file.
func (c *cleaner) cleanStep(id graph.StepID, outputs ...graph.FileID) {
	// The output of a phony step may be a source file.
	if c.graph.Traits(id).Phony {
		return
	}
	for _, output := range outputs {
		c.remove(c.graph.Path(output))
	}
	// A recipe with a fault still names what it can.
	recipe, _ := c.graph.Recipes.Recipe(id)
	c.remove(recipe.Depfile)
	c.remove(recipe.ResponseFile)
}

func (c *cleaner) remove(path string) {
	if path == "" || c.tried[path] {
		return
	}
	c.tried[path] = true
	var err error
	if c.DryRun {
		_, err = os.Stat(path)
	} else {
		err = os.Remove(path)
	}
	if err == nil {
		c.removed++
		c.list("Remove", path)
	} else if !c.DryRun && !errors.Is(err, fs.ErrNotExist) {
		c.fail("remove(%s): %v", path, errors.Unwrap(err))
	}
}
