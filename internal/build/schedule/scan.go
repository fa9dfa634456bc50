package schedule

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// frame is a step that the scan is inside. The stack is explicit, so a chain of
// any length costs only memory.
type frame struct {
	step graph.StepID
	// via is the output through which the step was reached.
	via graph.FileID
	// entered is set once the step's dyndep file and its deps have been read.
	entered bool
	// scannedAt is dyndepsLoaded as of then.
	scannedAt int32
	// group and index are the next input to visit.
	group, index int
	// depsProblem says why the step's discovered inputs are unknown.
	depsProblem string
	// missing is the step's first missing input, and missingOrder its place among
	// all that the scan has met, from 1.
	missing      graph.FileID
	missingOrder int
}

// missingInput is the first input that is missing for a step that is not done.
// A step that is done may lack an order-only input.
type missingInput struct {
	met, order     int
	file, neededBy graph.FileID
}

// Add finds what must run for targets to be up to date. If ctx ends first, its
// error is a *StoppedError.
func (s *Scheduler) Add(ctx context.Context, targets ...graph.FileID) error {
	s.interrupted = ctx.Done()
	defer func() { s.interrupted = nil }()
	s.growFiles()
	s.prefetch(targets)
	for _, target := range targets {
		if err := s.scan(target); err != nil {
			return err
		}
		if s.isMissingSource(target) {
			return &MissingSource{Path: s.graph.Path(target)}
		}
	}
	return nil
}

// scan visits root, and then the validations that it meets. Those are roots of
// their own, since they may depend on the step that names them.
func (s *Scheduler) scan(root graph.FileID) error {
	s.validations = append(s.validations[:0], root)
	for i := 0; i < len(s.validations); i++ {
		if _, err := s.reach(s.validations[i]); err != nil {
			return err
		}
		for len(s.frames) > 0 {
			select {
			case <-s.interrupted:
				return Interrupted()
			default:
			}
			if err := s.advance(); err != nil {
				return err
			}
		}
	}
	if s.missing.order != 0 {
		return &MissingSource{Path: s.graph.Path(s.missing.file), NeededBy: s.graph.Path(s.missing.neededBy)}
	}
	return nil
}

// reach stats a source, or pushes the step that makes a file if it is unvisited.
// If moved is set, the scan goes on from whichever frame is now on top.
func (s *Scheduler) reach(file graph.FileID) (moved bool, err error) {
	switch id := s.graph.Producer(file); {
	case id == graph.NoStep:
		err = s.stat(file)
	case s.steps[id].mark == visiting:
		err = s.cycleError(file)
	case s.steps[id].mark == unvisited:
		s.steps[id].mark = visiting
		s.frames = append(s.frames, frame{step: id, via: file})
		return true, nil
	}
	if err != nil && s.dropStoredDeps(err) {
		return true, nil
	}
	return false, err
}

// advance works on the top frame, until the stack moves.
func (s *Scheduler) advance() error {
	top := &s.frames[len(s.frames)-1]
	if !top.entered {
		if moved, err := s.enter(top); moved || err != nil {
			return err
		}
	}
	groups := s.inputs(top.step)
	for ; top.group < inputGroups; top.group, top.index = top.group+1, 0 {
		inputs := groups[top.group]
		for i := top.index; i < len(inputs); i++ {
			input := inputs[i]
			if s.files[input].exists && s.graph.Producer(input) == graph.NoStep {
				continue
			}
			top.index = i + 1
			if moved, err := s.reach(input); moved || err != nil {
				return err
			}
			if top.missingOrder == 0 && s.isMissingSource(input) {
				s.missing.met++
				top.missing, top.missingOrder = input, s.missing.met
			}
		}
	}
	s.frames = s.frames[:len(s.frames)-1]
	s.judge(top, &groups)
	if top.missingOrder != 0 && !s.steps[top.step].done && (s.missing.order == 0 || top.missingOrder < s.missing.order) {
		s.missing.order, s.missing.file, s.missing.neededBy = top.missingOrder, top.missing, top.via
	}
	return nil
}

// enter completes what is known of a step's inputs and outputs. If it has to
// push the maker of the dyndep file first, it is called again afterwards.
func (s *Scheduler) enter(top *frame) (moved bool, err error) {
	id := top.step
	if dyndep := s.graph.Traits(id).Dyndep; dyndep != graph.NoFile && !s.files[dyndep].dyndepLoaded {
		if moved, err := s.reach(dyndep); moved || err != nil {
			return moved, err
		}
		// One that is yet to be made holds this step back, and is loaded then.
		if maker := s.graph.Producer(dyndep); maker == graph.NoStep || s.steps[maker].done {
			if err := s.loadDyndep(dyndep); err != nil {
				return false, err
			}
		}
	}
	for _, output := range s.graph.Outputs(id) {
		if err := s.stat(output); err != nil {
			return false, err
		}
	}
	top.entered, top.scannedAt = true, s.dyndepsLoaded
	if s.steps[id].task == nil {
		s.validations = append(s.validations, s.graph.Validations(id)...)
		s.steps[id].discovered, top.depsProblem, err = s.recallDeps(id)
	}
	return false, err
}

func (s *Scheduler) loadDyndep(file graph.FileID) error {
	s.files[file].dyndepLoaded = true
	s.dyndepsLoaded++
	err := s.options.LoadDyndep(s.graph, file)
	s.growFiles()
	return err
}

// rescan visits a task again, after dyndep files have changed the graph.
func (s *Scheduler) rescan(id graph.StepID) error {
	s.steps[id].mark = unvisited
	return s.scan(s.graph.Outputs(id)[0])
}

func (s *Scheduler) isMissingSource(file graph.FileID) bool {
	return s.files[file].dirty && int(file) < s.options.Declared && s.graph.Producer(file) == graph.NoStep
}

// cycleError describes the path from file, whose step is on the stack, to itself.
func (s *Scheduler) cycleError(file graph.FileID) error {
	id := s.graph.Producer(file)
	start := slices.IndexFunc(s.frames, func(f frame) bool { return f.step == id })
	path := []string{s.graph.Path(file)}
	for _, f := range s.frames[start+1:] {
		path = append(path, s.graph.Path(f.via))
	}
	message := "dependency cycle: " + strings.Join(path, " -> ") + " -> " + path[0]
	// Such a reference is dropped with a warning unless that flag is given.
	if len(path) == 1 && s.graph.Traits(id).Phony && len(s.graph.Outputs(id)) == 1 &&
		len(s.graph.Dependencies(id)) == len(s.graph.ExplicitInputs(id)) {
		message += " [-w phonycycle=err]"
	}
	return errors.New(message)
}
