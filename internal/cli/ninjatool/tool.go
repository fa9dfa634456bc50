// Package ninjatool holds the tools of `ninja -t`, with ninja's options, output
// and exit codes. They work on the graph of any front end.
package ninjatool

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/saggar-build/saggar/internal/base/typo"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/ninjalog"
	"github.com/saggar-build/saggar/internal/cli/getopt"
)

// Config is what a tool works with. Paths are relative to the process's folder.
type Config struct {
	// Load returns the graph. Tools that need none do not call it.
	Load func() (*graph.Graph, error)
	// LoadDyndep applies a dyndep file. It is needed only if steps have one.
	LoadDyndep     func(*graph.Graph, graph.FileID) error
	Stdout, Stderr io.Writer
	DryRun         bool
	Verbose        bool
}

// loadLevel is how much is loaded before a tool runs.
type loadLevel int

const (
	needsNothing loadLevel = iota
	needsGraph
	needsLogs
)

type tool struct {
	name, summary string
	needs         loadLevel
	run           func(*session) error
	// A tool with a usage takes options: these, and -h.
	usage string
	short string
	long  []getopt.Long
}

// tools returns the tools in the order of ninja's list.
func tools() []tool {
	return slices.Concat([]tool{
		{name: "browse", summary: "browse dependency graph in a web browser (not available)", run: browse},
		cleanTool(), commandsTool(), inputsTool(), multiInputsTool(),
		{name: "deps", summary: "show dependencies stored in the deps log", needs: needsLogs, run: showDeps},
		{name: "missingdeps", summary: "check deps log dependencies on generated files", needs: needsLogs, run: missingDeps},
		{name: "graph", summary: "output graphviz dot file for targets", needs: needsGraph, run: drawGraph},
		{name: "query", summary: "show inputs/outputs for a path", needs: needsLogs, run: query},
		{name: "targets", summary: "list targets by their rule or depth in the DAG", needs: needsGraph, run: listTargets},
		compdbTool(), compdbTargetsTool(),
		{name: "recompact", summary: "recompacts ninja-internal data structures", needs: needsLogs, run: recompact},
		restatTool(), rulesTool(),
		{name: "cleandead", summary: "clean built files that are no longer produced by the manifest", needs: needsLogs, run: cleanDead},
	}, systemTools())
}

func browse(*session) error {
	return fatal{errors.New("browse tool is not available in Saggar; try '-t graph' or '-t query'")}
}

// exitCode is the error of a tool that has already printed its failure.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// fatal marks an error that ninja introduces with "fatal:".
type fatal struct{ error }

// Run runs a tool with the arguments that follow its name, and returns its exit
// code. The only errors are those of Config.Load, left for the caller to word.
func Run(name string, args []string, config Config) (int, error) {
	s := &session{Config: config, out: bufio.NewWriterSize(config.Stdout, 64<<10), operands: args}
	t, err := find(name)
	if err != nil {
		return s.finish(err), nil
	}
	if t.needs >= needsGraph {
		if s.graph, err = config.Load(); err != nil {
			return 1, err
		}
	}
	if t.needs == needsLogs {
		s.journal = ninjalog.Open(s.graph, s.logOptions())
		defer s.journal.Close()
		s.graph.FirstDependent = s.journal.FirstDependent
	}
	if t.usage != "" && !s.readOptions(t) {
		s.print(t.usage)
		return s.finish(exitCode(1)), nil
	}
	return s.finish(t.run(s)), nil
}

func find(name string) (tool, error) {
	if name == "list" {
		return tool{run: listTools}, nil
	}
	var names []string
	for _, t := range tools() {
		if t.name == name {
			return t, nil
		}
		names = append(names, t.name)
	}
	return tool{}, fatal{typo.Unknown("tool", name, names...)}
}

func listTools(s *session) error {
	s.print("ninja subtools:\n")
	for _, t := range tools() {
		s.printf("%11s  %s\n", t.name, t.summary)
	}
	return nil
}
