package ninjatool

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/ninjalog"
	"github.com/saggar-build/saggar/internal/cli/getopt"
)

// A session is one run of a tool.
type session struct {
	Config
	out      *bufio.Writer
	options  map[string]string
	operands []string
	graph    *graph.Graph
	journal  *ninjalog.Journal
	dyndeps  map[graph.FileID]bool
}

// readOptions reports whether the tool is to run, rather than show its usage.
func (s *session) readOptions(t tool) bool {
	parser := getopt.New(s.operands, "h"+t.short, append(t.long, getopt.Long{Name: "help"})...)
	s.options = map[string]string{}
	for option, ok := parser.Next(); ok; option, ok = parser.Next() {
		s.options[option.Name] = option.Value
	}
	if err := parser.Err(); err != nil {
		fmt.Fprintf(s.Stderr, "%s: %v\n", t.name, err)
	}
	s.operands = parser.Operands()
	return parser.Err() == nil && !s.has("h", "help")
}

// option returns the value of an option that was given by any of its names.
func (s *session) option(names ...string) (string, bool) {
	for _, name := range names {
		if value, ok := s.options[name]; ok {
			return value, true
		}
	}
	return "", false
}

func (s *session) has(names ...string) bool {
	_, ok := s.option(names...)
	return ok
}

// print writes to standard output. An error shows when that is flushed.
func (s *session) print(texts ...string) {
	for _, text := range texts {
		_, _ = s.out.WriteString(text)
	}
}

func (s *session) printf(format string, args ...any) { fmt.Fprintf(s.out, format, args...) }

func (s *session) printError(kind string, message any) {
	_ = s.out.Flush()
	fmt.Fprintf(s.Stderr, "ninja: %s: %v\n", kind, message)
}

// finish reports how a tool ended, and returns the exit code.
func (s *session) finish(err error) int {
	if flushErr := s.out.Flush(); err == nil {
		err = flushErr
	}
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if _, ok := errors.AsType[fatal](err); ok {
		s.printError("fatal", err)
	} else {
		s.printError("error", err)
	}
	return 1
}

func (s *session) logOptions() ninjalog.Options {
	return ninjalog.Options{ReadOnly: s.DryRun, Warn: func(message string) { s.printError("warning", message) }}
}

func (s *session) numSteps() graph.StepID { return graph.StepID(s.graph.NumSteps()) }

func (s *session) ruleOf(id graph.StepID) string {
	if rules, ok := s.graph.Recipes.(graph.Rules); ok {
		return rules.RuleOf(id)
	}
	recipe, _ := s.graph.Recipes.Recipe(id)
	return recipe.Rule
}

func (s *session) recipe(id graph.StepID) (graph.Recipe, error) {
	recipe, err := s.graph.Recipes.Recipe(id)
	if err != nil {
		return recipe, fatal{err}
	}
	return recipe, nil
}

// loadDyndep applies a step's dyndep file, if it has one that is not yet loaded.
func (s *session) loadDyndep(id graph.StepID) error {
	file := s.graph.Traits(id).Dyndep
	if file == graph.NoFile || s.dyndeps[file] || s.LoadDyndep == nil {
		return nil
	}
	if s.dyndeps == nil {
		s.dyndeps = map[graph.FileID]bool{}
	}
	s.dyndeps[file] = true
	return s.LoadDyndep(s.graph, file)
}

// tryDyndep is loadDyndep for a tool that can show a step without its file.
func (s *session) tryDyndep(id graph.StepID) {
	if err := s.loadDyndep(id); err != nil {
		s.printError("warning", err.Error()+"\n")
	}
}

// stepsFor returns the steps that targets need, each after its prerequisites.
func (s *session) stepsFor(targets []graph.FileID) []graph.StepID {
	var order []graph.StepID
	seen := make([]bool, s.graph.NumSteps())
	var visit func(files []graph.FileID)
	visit = func(files []graph.FileID) {
		for _, file := range files {
			if id := s.graph.Producer(file); id != graph.NoStep && !seen[id] {
				seen[id] = true
				visit(s.graph.Inputs(id))
				order = append(order, id)
			}
		}
	}
	visit(targets)
	return order
}
