package schedule

import (
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// maxEdited is the most sources that count as just edited. More than that is a
// checkout, which says nothing of where the next error is.
const maxEdited = 8

// Historian is a Runner that remembers more of earlier builds than the log does,
// which goes with its folder, has no failures, and times a cache hit as a run.
type Historian interface {
	// Past says how long a step's command last took, or 0, and whether it failed.
	Past(id graph.StepID) (took time.Duration, failed bool)
}

// rank gives each newly planned step the length of the longest path from it to a
// target. Steps weigh what they took last time, or the average if that is unknown.
// One at a time, order gains nothing, so all weigh the same, as under ninja.
func (s *Scheduler) rank(serial bool) {
	if s.ranked == len(s.planned) {
		return
	}
	var average time.Duration
	if history := s.progress.history; history.steps > 0 {
		average = history.time / time.Duration(history.steps)
	}
	historian, _ := s.options.Runner.(Historian)
	var failed, edited []graph.StepID
	for _, id := range slices.Backward(s.planned[s.ranked:]) {
		plan := s.steps[id].plan
		for _, w := range plan.waiters {
			plan.priority = max(plan.priority, s.steps[w.step].plan.priority)
		}
		if s.graph.Traits(id).Phony {
			continue
		}
		if plan.priority++; serial {
			continue
		}
		var took time.Duration
		if historian != nil {
			var failedBefore bool
			if took, failedBefore = historian.Past(id); failedBefore {
				failed = append(failed, id)
			}
		}
		if took == 0 {
			if took = plan.previous; took < 0 {
				took = average
			}
		}
		plan.priority += took.Milliseconds()
		if len(edited) <= maxEdited && s.justEdited(id) {
			edited = append(edited, id)
		}
	}
	if len(edited) > maxEdited {
		edited = nil
	}
	s.hasten(append(failed, edited...))
	s.ranked = len(s.planned)
}

// justEdited reports whether a source that the step names has changed since it last ran.
func (s *Scheduler) justEdited(id graph.StepID) bool {
	entry := s.options.Journal.Entry(s.graph.Outputs(id)[0])
	return entry != nil && slices.ContainsFunc(s.graph.ExplicitInputs(id), func(input graph.FileID) bool {
		return s.graph.Producer(input) == graph.NoStep && s.files[input].modTime > entry.ModTime
	})
}

// hasten puts the steps that are likeliest to fail, and what they wait for, ahead
// of all but the start of the longest path, which decides when the build ends.
func (s *Scheduler) hasten(steps []graph.StepID) {
	if len(steps) == 0 {
		return
	}
	early := map[graph.StepID]bool{}
	for _, id := range steps {
		early[id] = true
	}
	fresh := s.planned[s.ranked:]
	longest := fresh[0]
	for _, id := range slices.Backward(fresh) {
		plan := s.steps[id].plan
		if slices.ContainsFunc(plan.waiters, func(w waiter) bool { return early[w.step] }) {
			early[id] = true
		}
		if plan.priority > s.steps[longest].plan.priority {
			longest = id
		}
	}
	early[longest] = true
	lead := s.steps[longest].plan.priority
	for id := range early {
		s.steps[id].plan.priority += lead
	}
}
