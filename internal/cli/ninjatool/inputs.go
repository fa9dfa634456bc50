package ninjatool

import (
	"slices"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/cli/getopt"
)

func inputsTool() tool {
	return tool{name: "inputs", summary: "list all inputs required to rebuild given targets",
		needs: needsGraph, run: listInputs, short: "0Ed",
		long: []getopt.Long{{Name: "print0"}, {Name: "no-shell-escape"}, {Name: "dependency-order"}},
		usage: `Usage '-t inputs [options] [targets]

List all inputs used for a set of targets, sorted in dependency order.
Note that by default, results are shell escaped, and sorted alphabetically,
and never include validation target paths.

Options:
  -h, --help          Print this message.
  -0, --print0            Use \0, instead of \n as a line terminator.
  -E, --no-shell-escape   Do not shell escape the result.
  -d, --dependency-order  Sort results by dependency order.
`}
}

func listInputs(s *session) error {
	targets, err := s.graph.Targets(s.operands)
	if err != nil {
		return err
	}
	inputs := s.inputsOf(targets...)
	if !s.has("E", "no-shell-escape") {
		for i, input := range inputs {
			inputs[i] = string(graph.AppendQuoted(nil, input))
		}
	}
	if !s.has("d", "dependency-order") {
		slices.Sort(inputs)
	}
	for _, input := range inputs {
		s.print(input, s.terminator())
	}
	return nil
}

func multiInputsTool() tool {
	return tool{name: "multi-inputs", summary: "print one or more sets of inputs required to build targets",
		needs: needsGraph, run: listInputsByTarget, short: "0d:",
		long: []getopt.Long{{Name: "print0"}, {Name: "delimiter", HasValue: true}},
		usage: `Usage '-t multi-inputs [options] [targets]

Print one or more sets of inputs required to build targets, sorted in dependency order.
The tool works like inputs tool but with addition of the target for each line.
The output will be a series of lines with the following elements:
<target> <delimiter> <input> <terminator>
Note that a given input may appear for several targets if it is used by more than one targets.
Options:
  -h, --help                   Print this message.
  -d  --delimiter=DELIM        Use DELIM instead of TAB for field delimiter.
  -0, --print0                 Use \0, instead of \n as a line terminator.
`}
}

func listInputsByTarget(s *session) error {
	targets, err := s.graph.Targets(s.operands)
	if err != nil {
		return err
	}
	delimiter, ok := s.option("d", "delimiter")
	if !ok {
		delimiter = "\t"
	}
	for _, target := range targets {
		for _, input := range s.inputsOf(target) {
			s.print(s.graph.Path(target), delimiter, input, s.terminator())
		}
	}
	return nil
}

func (s *session) terminator() string {
	if s.has("0", "print0") {
		return "\x00"
	}
	return "\n"
}

// inputsOf returns all the files that targets are made from, each after its own
// inputs, without the outputs of phony steps.
func (s *session) inputsOf(targets ...graph.FileID) []string {
	var paths []string
	seen := map[graph.FileID]bool{}
	var visit func(id graph.StepID)
	visit = func(id graph.StepID) {
		if id == graph.NoStep {
			return
		}
		for _, input := range s.graph.Inputs(id) {
			if seen[input] {
				continue
			}
			seen[input] = true
			producer := s.graph.Producer(input)
			visit(producer)
			if producer == graph.NoStep || !s.isPhony(producer) {
				paths = append(paths, s.graph.Spelling(input))
			}
		}
	}
	for _, target := range targets {
		visit(s.graph.Producer(target))
	}
	return paths
}
