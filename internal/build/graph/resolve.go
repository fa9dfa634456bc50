package graph

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/typo"
)

// ErrNoRoots reports a graph in which every output is some step's input.
var ErrNoRoots = errors.New("could not determine root nodes of build graph")

// Targets resolves the names on a command line. Without any, it returns the
// Defaults, or else the Roots.
func (g *Graph) Targets(names []string) ([]FileID, error) {
	if len(names) == 0 && len(g.Defaults) > 0 {
		return g.Defaults, nil
	}
	if len(names) == 0 {
		roots := g.Roots()
		if len(roots) == 0 && g.NumSteps() > 0 {
			return nil, ErrNoRoots
		}
		return roots, nil
	}
	targets := make([]FileID, len(names))
	for i, name := range names {
		var err error
		if targets[i], err = g.Resolve(name); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// Resolve returns the file that a user means by name: a path, from the build
// folder or else from StateDir, or "path^" for the first output made from it.
func (g *Graph) Resolve(name string) (FileID, error) {
	if name == "" {
		return NoFile, errors.New("empty path")
	}
	path, wantsOutput := strings.CutSuffix(Canonical(name), "^")
	file, ok := g.Lookup(path)
	if !ok && g.StateDir != "" {
		file, ok = g.Lookup(Canonical(g.StateDir + "/" + path))
	}
	if !ok {
		return NoFile, fmt.Errorf("unknown target '%s'%s", strings.TrimSuffix(tidy(name, onWindows), "^"), g.suggestion(path))
	}
	if !wantsOutput {
		return file, nil
	}
	for id := range StepID(g.NumSteps()) {
		if slices.Contains(g.Inputs(id), file) {
			return g.Outputs(id)[0], nil
		}
	}
	if g.FirstDependent != nil {
		if output, ok := g.FirstDependent(file); ok {
			return output, nil
		}
	}
	return NoFile, fmt.Errorf("'%s' has no out edge", g.Path(file))
}

func (g *Graph) suggestion(path string) string {
	var meant string
	switch path {
	case "clean":
		meant = "ninja -t clean"
	case "help":
		meant = "ninja -h"
	default:
		paths := make([]string, g.NumFiles())
		for id := range paths {
			paths[id] = g.Path(FileID(id))
		}
		if meant = typo.Nearest(path, paths); meant == "" {
			return ""
		}
	}
	return ", did you mean '" + meant + "'?"
}
