package schedule

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/toolchain/depfile"
)

// recallDeps returns the inputs that a step discovered when it last ran. If they
// are unknown, the step must run, and problem says why.
func (s *Scheduler) recallDeps(id graph.StepID) (inputs []graph.FileID, problem string, err error) {
	traits := s.graph.Traits(id)
	if traits.Deps == graph.NoDeps {
		if traits.HasDepfile {
			return s.recallDepfile(id)
		}
		return nil, "", nil
	}
	output := s.graph.Outputs(id)[0]
	if s.steps[id].depsDropped {
		return nil, unusableDeps(s.graph.Path(output)), nil
	}
	deps, ok := s.options.Journal.Deps(output)
	if !ok {
		return nil, "deps for '" + s.graph.Path(output) + "' are missing", nil
	}
	if modTime := s.files[output].modTime; modTime > deps.ModTime {
		return nil, fmt.Sprintf("stored deps info out of date for '%s' (%d vs %d)", s.graph.Path(output), deps.ModTime, modTime), nil
	}
	return deps.Inputs, "", nil
}

// dropStoredDeps backs the scan out to the last step whose deps from the log it
// followed on its way to a fault, and makes that step run. The log has no
// checksums and outlives changes to the graph, so it may name any file, and an
// error would last until it was deleted. A step that has a task already waits
// for its deps, so they stay until the next build.
func (s *Scheduler) dropStoredDeps(fault error) (dropped bool) {
	for i := len(s.frames) - 1; i >= 0; i-- {
		f := &s.frames[i]
		step := &s.steps[f.step]
		if f.group != discoveredInputs || s.graph.Traits(f.step).Deps == graph.NoDeps || step.task != nil {
			continue
		}
		for _, abandoned := range s.frames[i+1:] {
			s.steps[abandoned.step].mark = unvisited
		}
		s.frames = s.frames[:i+1]
		output := s.graph.FirstOutput(f.step)
		step.discovered, step.depsDropped, f.depsProblem = nil, true, unusableDeps(output)
		s.options.Warn(fmt.Sprintf("dropping the stored deps of '%s': %v", output, fault))
		return true
	}
	return false
}

func unusableDeps(output string) string { return "stored deps of '" + output + "' are unusable" }

func (s *Scheduler) recallDepfile(id graph.StepID) (inputs []graph.FileID, problem string, err error) {
	recipe, err := s.graph.Recipes.Recipe(id)
	if err != nil {
		return nil, "", err
	}
	data, err := readDepfile(recipe.Depfile)
	if err != nil {
		return nil, "", err
	}
	if len(data) == 0 {
		return nil, "depfile '" + recipe.Depfile + "' is missing", nil
	}
	parsed, err := depfile.Parse(data)
	if err == nil && len(parsed.Targets) == 0 {
		err = errors.New("no outputs declared")
	}
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", recipe.Depfile, err)
	}
	outputs := s.graph.Paths(s.graph.Outputs(id))
	if first := graph.Canonical(parsed.Targets[0]); first != outputs[0] {
		return nil, fmt.Sprintf("expected depfile '%s' to mention '%s', got '%s'", recipe.Depfile, outputs[0], first), nil
	}
	for _, target := range parsed.Targets[1:] {
		if !slices.Contains(outputs, graph.Canonical(target)) {
			return nil, "", fmt.Errorf("%s: depfile mentions '%s' as an output, but no such output was declared", recipe.Depfile, target)
		}
	}
	return s.intern(parsed.Inputs), "", nil
}

func (s *Scheduler) intern(paths []string) []graph.FileID {
	files := make([]graph.FileID, len(paths))
	for i, path := range paths {
		files[i] = s.graph.Intern(graph.Canonical(path))
	}
	s.growFiles()
	return files
}

// readDepfile takes a missing depfile to be empty.
func readDepfile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("loading '%s': %w", path, errors.Unwrap(err))
	}
	return data, nil
}

// consumeDepfile returns the inputs in the depfile that a command has just
// written, and removes it unless keep is set.
func consumeDepfile(path string, keep bool) ([]string, error) {
	if path == "" {
		return nil, errors.New("edge with deps=gcc but no depfile makes no sense")
	}
	data, err := readDepfile(path)
	if len(data) == 0 {
		return nil, err
	}
	parsed, err := depfile.Parse(data)
	if err != nil {
		return nil, err
	}
	if !keep {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("deleting depfile: %w", err)
		}
	}
	return parsed.Inputs, nil
}
