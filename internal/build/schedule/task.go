package schedule

import (
	"errors"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/build/graph"
)

func (s *Scheduler) addTask(id graph.StepID, depsUnknown bool) {
	task := &stepTask{previous: -1, depsUnknown: depsUnknown}
	for _, output := range s.graph.Outputs(id) {
		if entry := s.options.Journal.Entry(output); entry != nil {
			task.previous = (time.Duration(entry.End) - time.Duration(entry.Start)) * time.Millisecond
			break
		}
	}
	s.steps[id].task = task
	s.tasks = append(s.tasks, id)
	s.unfinished++
}

// link makes a step wait for the unfinished makers of its inputs, and returns how
// many calls of finish that takes. A rescan links the same pair again, which only
// counts it twice on both sides.
func (s *Scheduler) link(id graph.StepID, groups *[inputGroups][]graph.FileID) (pending int32) {
	if s.unfinished == 0 {
		return 0
	}
	for group, inputs := range groups {
		for _, input := range inputs {
			maker := s.graph.Producer(input)
			if maker == graph.NoStep || s.steps[maker].done || s.steps[maker].task == nil {
				continue
			}
			task, w := s.steps[maker].task, dependent{id, group == orderOnlyInputs}
			if len(task.dependents) == 0 || task.dependents[len(task.dependents)-1] != w {
				task.dependents = append(task.dependents, w)
				pending++
			}
		}
	}
	return pending
}

// want makes a task run, and with it every step that depends on it.
func (s *Scheduler) want(id graph.StepID, reason string) {
	s.setReason(id, reason)
	for stack := []graph.StepID{id}; len(stack) > 0; {
		id, stack = stack[len(stack)-1], stack[:len(stack)-1]
		for _, w := range s.steps[id].task.dependents {
			if !w.orderOnly && s.steps[w.step].task.reason == "" {
				reason := s.dirtyInput(s.graph.Outputs(id)[0])
				s.explain(w.step, reason)
				s.setReason(w.step, reason)
				stack = append(stack, w.step)
			}
		}
	}
}

// setReason keeps the outputs' state and the totals in step with a task's reason.
func (s *Scheduler) setReason(id graph.StepID, reason string) {
	task, wanted := s.steps[id].task, reason != ""
	changed := wanted != (task.reason != "")
	task.reason = reason
	s.markOutputs(id, wanted)
	if !changed || s.graph.Traits(id).Phony {
		return
	}
	sign := -1
	if wanted {
		sign = 1
	}
	s.progress.Total += sign
	if task.previous >= 0 {
		s.progress.history.add(sign, task.previous)
		s.progress.ahead.add(sign, task.previous)
	}
}

// pruneDependents drops from the build the steps that were to run only for
// outputs of id which have turned out unchanged, and so on down.
func (s *Scheduler) pruneDependents(id graph.StepID) {
	for stack := []graph.StepID{id}; len(stack) > 0; {
		id, stack = stack[len(stack)-1], stack[:len(stack)-1]
		for _, w := range s.steps[id].task.dependents {
			if !w.orderOnly && s.prune(w.step) {
				stack = append(stack, w.step)
			}
		}
	}
}

func (s *Scheduler) prune(id graph.StepID) bool {
	task := s.steps[id].task
	if task.reason == "" || task.depsUnknown {
		return false
	}
	groups := s.inputs(id)
	skip := task.cleanInputs
	for _, inputs := range groups[:orderOnlyInputs] {
		for _, input := range inputs[min(skip, len(inputs)):] {
			if s.files[input].dirty {
				task.reason = s.dirtyInput(input)
				return false
			}
			task.cleanInputs++
		}
		skip = max(skip-len(inputs), 0)
	}
	task.cleanInputs = 0
	s.setReason(id, s.outOfDate(id, &groups, true))
	return task.reason == ""
}

// finish makes a step's outputs final, and unblocks what waited only for them.
func (s *Scheduler) finish(id graph.StepID) error {
	step := &s.steps[id]
	step.done = true
	s.unfinished--
	if err := s.applyDyndeps(id); err != nil {
		return err
	}
	for _, w := range step.task.dependents {
		task := s.steps[w.step].task
		if step.task.chain.duration > task.chain.duration {
			task.chain = step.task.chain
		}
		if task.pending--; task.pending == 0 {
			s.unblocked = append(s.unblocked, w.step)
		}
	}
	step.task.dependents = nil
	return nil
}

// applyDyndeps loads the dyndep files that a step made, and scans their users
// again. All are loaded first, since one may name the outputs of another.
func (s *Scheduler) applyDyndeps(id graph.StepID) error {
	var users []graph.StepID
	for _, output := range slices.Clone(s.graph.Outputs(id)) {
		if len(s.graph.DyndepUsers(output)) > 0 && !s.files[output].dyndepLoaded {
			if err := s.loadDyndep(output); err != nil {
				return err
			}
			users = append(users, s.graph.DyndepUsers(output)...)
		}
	}
	users = slices.DeleteFunc(users, func(user graph.StepID) bool { return s.steps[user].task == nil })
	// With all of them unvisited at once, each is judged after the others that it
	// now depends on, and a cycle among them is found.
	for _, user := range users {
		s.steps[user].mark = unvisited
	}
	return s.scanAll(users)
}

func (s *Scheduler) scanAll(steps []graph.StepID) error {
	for _, id := range steps {
		if err := s.scan(s.graph.Outputs(id)[0]); err != nil {
			return err
		}
	}
	return nil
}

// queueUnblocked hands the unblocked steps that must run to ready, and finishes the rest.
func (s *Scheduler) queueUnblocked(ready *admission) error {
	for i := 0; i < len(s.unblocked); i++ {
		id := s.unblocked[i]
		task := s.steps[id].task
		if task.scannedAt != s.dyndepsLoaded {
			// What was a source may have become some step's output.
			if err := s.rescan(id); err != nil {
				return err
			}
			if task.pending > 0 {
				continue
			}
		} else if task.reason == "" {
			if reason := s.askTracker(id); reason != "" {
				s.want(id, reason)
			}
		}
		if task.reason != "" {
			s.rank(ready.limits.Jobs == 1)
			ready.add(id, s.graph.Traits(id).Pool, task.priority)
		} else if err := s.finish(id); err != nil {
			return err
		}
	}
	s.unblocked = s.unblocked[:0]
	return nil
}

// deadlock explains why steps are left although none has failed: a dyndep file
// has closed a cycle through steps that were scanned before it was loaded.
func (s *Scheduler) deadlock() error {
	left := slices.DeleteFunc(slices.Clone(s.tasks), func(id graph.StepID) bool { return s.steps[id].done })
	for _, id := range left {
		s.steps[id].mark = unvisited
	}
	if err := s.scanAll(left); err != nil {
		return err
	}
	return errors.New("stuck [this is a bug]")
}
