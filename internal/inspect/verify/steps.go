package verify

import (
	"slices"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/toolchain"
)

type verdict uint8

const (
	undecided verdict = iota
	phony
	skipped
	same
	inherits
	cause
)

// step is a step of the graph, and what has been found out about it.
type step struct {
	job   schedule.Job
	after []*step
	known bool
	// All paths are real. outputs are compared. byproducts, the depfile and the
	// response file, are only put back. undeclared are what else it was seen to write.
	outputs, byproducts, undeclared []string
	// reads are the files of other steps that it declares or was seen to read.
	reads []string

	// pinned is set if the caller's environment does not reach the step.
	pinned bool
	// hasDriver is set for a compile, archive or link, as opposed to a script.
	hasDriver bool
	// roots, if any, are the folders that the step can be moved out of, and
	// underRoots what it needs of them.
	roots      []driver.Root
	underRoots []string

	first, second *run
	verdict       verdict
	note          string
	inheritedFrom []string
	triggers      []Trigger

	movedFiles movedFiles
	// trust undoes Folder.Distrust. It is set from the step's first run until it is called.
	trust func()
	// leftVaried is set while undeclared files may hold a varied run's work.
	leftVaried bool
}

func (s *step) skip(reason string) { s.verdict, s.note = skipped, reason }

// collect finds the steps that the targets need.
func (v *verifier) collect() error {
	g, places := v.Graph, files.NewSet()
	byID := map[graph.StepID]*step{}
	var validations []graph.FileID
	var visit func(file graph.FileID) *step
	visit = func(file graph.FileID) *step {
		id := g.Producer(file)
		if id == graph.NoStep || byID[id] != nil {
			return byID[id]
		}
		s := &step{job: schedule.Job{Step: id, Traits: *g.Traits(id)}}
		byID[id] = s
		for _, input := range g.Inputs(id) {
			if before := visit(input); before != nil && before != s {
				s.after = append(s.after, before)
			}
		}
		v.steps, validations = append(v.steps, s), append(validations, g.Validations(id)...)
		return s
	}
	for wanted := v.Targets; len(wanted) > 0; wanted, validations = validations, nil {
		for _, file := range wanted {
			visit(file)
		}
	}
	for _, s := range v.steps {
		if err := v.describe(s, places); err != nil {
			return err
		}
	}
	return nil
}

// describe fills in a step, after those that it waits for.
func (v *verifier) describe(s *step, places *files.Set) (err error) {
	g, job := v.Graph, &s.job
	locate := func(path string) string { return places.Locate(toolchain.Abs(v.Folder.Dir(), path)) }
	declared := g.Dependencies(job.Step)
	job.Inputs, job.OrderOnly, job.Outputs = g.Paths(declared), g.Paths(g.Inputs(job.Step)[len(declared):]), g.Paths(g.Outputs(job.Step))
	if job.Traits.Phony {
		s.verdict = phony
		return nil
	}
	if job.Recipe, err = g.Recipes.Recipe(job.Step); err != nil {
		return err
	}
	for _, path := range []string{job.Recipe.Depfile, job.Recipe.ResponseFile} {
		if path != "" {
			s.byproducts = append(s.byproducts, locate(path))
		}
	}
	products := v.Folder.Products(job.Step)
	s.known = len(products) > 0
	kinds := map[files.Kind]bool{}
	for _, path := range slices.Concat(job.Outputs, products) {
		if path = locate(path); v.makers[path] == nil && !slices.Contains(s.byproducts, path) {
			s.outputs, v.makers[path], kinds[files.Lstat(path).Kind] = append(s.outputs, path), s, true
		}
	}
	switch {
	case job.Traits.Generator:
		s.skip("it is a generator step")
	case job.Traits.Pool == graph.ConsolePool:
		s.skip("it runs in the console pool")
	case kinds[files.Folder] || kinds[files.Other]:
		s.skip("one of its outputs is not a regular file")
	case !kinds[files.File] && !kinds[files.Symlink]:
		s.skip("it writes none of its outputs")
	}
	return nil
}

// prerequisites returns the outputs of the steps that s waits for, directly or
// by way of phony ones.
func (s *step) prerequisites() (paths []string) {
	seen := map[*step]bool{}
	for waiting := slices.Clone(s.after); len(waiting) > 0; waiting = waiting[1:] {
		if before := waiting[0]; !seen[before] {
			seen[before] = true
			paths = append(paths, before.outputs...)
			if before.job.Traits.Phony {
				waiting = append(waiting, before.after...)
			}
		}
	}
	return paths
}
