package schedule

import (
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// maxEdited is the most sources that count as just edited. More than that is a
// checkout, which says nothing of where the next error is.
const maxEdited = 8

// RunHistory is a Runner that remembers more of earlier builds than the log does,
// which is deleted with its folder, omits failures, and times a cache hit as a run.
type RunHistory interface {
	// LastRun says how long a step's command last took, or 0, and whether it failed.
	LastRun(id graph.StepID) (took time.Duration, failed bool)
}

// rank gives each new task the length of the longest path from it to a
// target. Steps weigh what they took last time, or the average if that is unknown.
// One at a time, order gains nothing, so all weigh the same, as under ninja.
func (s *Scheduler) rank(serial bool) {
	if s.ranked == len(s.tasks) {
		return
	}
	var average time.Duration
	if history := s.progress.history; history.steps > 0 {
		average = history.time / time.Duration(history.steps)
	}
	runs, _ := s.options.Runner.(RunHistory)
	var failed, edited []graph.StepID
	for _, id := range slices.Backward(s.tasks[s.ranked:]) {
		task := s.steps[id].task
		for _, w := range task.dependents {
			task.priority = max(task.priority, s.steps[w.step].task.priority)
		}
		if s.graph.Traits(id).Phony {
			continue
		}
		if task.priority++; serial {
			continue
		}
		var took time.Duration
		if runs != nil {
			var failedBefore bool
			if took, failedBefore = runs.LastRun(id); failedBefore {
				failed = append(failed, id)
			}
		}
		if took == 0 {
			if took = task.previous; took < 0 {
				took = average
			}
		}
		task.priority += took.Milliseconds()
		if len(edited) <= maxEdited && s.justEdited(id) {
			edited = append(edited, id)
		}
	}
	if len(edited) > maxEdited {
		edited = nil
	}
	s.prioritize(append(failed, edited...))
	s.ranked = len(s.tasks)
}

// justEdited reports whether a source that the step names has changed since it last ran.
func (s *Scheduler) justEdited(id graph.StepID) bool {
	entry := s.options.Journal.Entry(s.graph.Outputs(id)[0])
	return entry != nil && slices.ContainsFunc(s.graph.ExplicitInputs(id), func(input graph.FileID) bool {
		return s.graph.Producer(input) == graph.NoStep && s.files[input].modTime > entry.ModTime
	})
}

// prioritize puts the steps that are likeliest to fail, and what they wait for, ahead
// of all but the start of the longest path, which decides when the build ends.
func (s *Scheduler) prioritize(steps []graph.StepID) {
	if len(steps) == 0 {
		return
	}
	early := map[graph.StepID]bool{}
	for _, id := range steps {
		early[id] = true
	}
	fresh := s.tasks[s.ranked:]
	longest := fresh[0]
	for _, id := range slices.Backward(fresh) {
		task := s.steps[id].task
		if slices.ContainsFunc(task.dependents, func(w dependent) bool { return early[w.step] }) {
			early[id] = true
		}
		if task.priority > s.steps[longest].task.priority {
			longest = id
		}
	}
	early[longest] = true
	lead := s.steps[longest].task.priority
	for id := range early {
		s.steps[id].task.priority += lead
	}
}
