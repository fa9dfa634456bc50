package ninjatool

import (
	"fmt"
	"slices"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/ninjalog"
	"github.com/saggar-build/saggar/internal/cli/getopt"
)

func showDeps(s *session) error {
	outputs := slices.DeleteFunc(s.journal.DepsOutputs(), func(output graph.FileID) bool {
		id := s.graph.Producer(output)
		return id == graph.NoStep || s.graph.Traits(id).Deps == graph.NoDeps
	})
	if len(s.operands) > 0 {
		var err error
		if outputs, err = s.graph.Targets(s.operands); err != nil {
			return err
		}
	}
	for _, output := range outputs {
		path := s.graph.Path(output)
		deps, ok := s.journal.Deps(output)
		if !ok {
			s.print(path, ": deps not found\n")
			continue
		}
		state := "VALID"
		modTime, err := ninjalog.ModTime(path)
		if err != nil {
			s.printError("error", err)
		}
		if err != nil || modTime == ninjalog.Missing || modTime > deps.ModTime {
			state = "STALE"
		}
		s.printf("%s: #deps %d, deps mtime %d (%s)\n", path, len(deps.Inputs), deps.ModTime, state)
		s.printFiles("", deps.Inputs)
		s.print("\n")
	}
	return nil
}

func recompact(s *session) error {
	if err := s.journal.Recompact(); err != nil {
		return fmt.Errorf("failed recompaction: %w", err)
	}
	return nil
}

func restatTool() tool {
	return tool{name: "restat", summary: "restats all outputs in the build log", run: restat,
		long:  []getopt.Long{{Name: "builddir", HasValue: true}},
		usage: "usage: ninja -t restat [--builddir=DIR] [outputs]\n"}
}

// restat does not load the manifest, which generators are writing when they call it.
func restat(s *session) error {
	dir, _ := s.option("builddir")
	if err := ninjalog.Restat(dir, s.operands, s.logOptions()); err != nil {
		return fmt.Errorf("failed recompaction: %w", err)
	}
	return nil
}
