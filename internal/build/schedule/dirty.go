package schedule

import (
	"fmt"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// judge decides on a step whose inputs have all been visited: it is done, or it
// gets a task, to run or only to wait.
func (s *Scheduler) judge(top *frame, groups *[inputGroups][]graph.FileID) {
	id := top.step
	step := &s.steps[id]
	step.mark = visited

	reason := top.depsProblem
	s.explain(id, reason)
	if step.task != nil && step.task.reason != "" {
		reason = step.task.reason
	} else if found := s.outOfDate(id, groups, reason == ""); reason == "" {
		reason = found
	}
	if output := s.graph.Outputs(id)[0]; reason != "" && !s.files[output].exists {
		// Whatever else holds, this is the plainest reason.
		reason = missingOutput(s.graph.Path(output))
	}

	isNew := step.task == nil
	pending := s.link(id, groups)
	if isNew && pending == 0 && (reason == "" || s.isBarePhony(id)) {
		step.done = true
		s.markOutputs(id, reason != "")
		return
	}
	if isNew {
		s.addTask(id, top.depsProblem != "")
		if pending == 0 {
			s.unblocked = append(s.unblocked, id)
		}
	}
	step.task.pending += pending
	step.task.scannedAt = top.scannedAt
	if reason != "" {
		s.want(id, reason)
	}
}

// isBarePhony reports a phony step without inputs. It has nothing to wait for,
// but makes its dependents run for as long as its output is no file.
func (s *Scheduler) isBarePhony(id graph.StepID) bool {
	return s.graph.Traits(id).Phony && len(s.graph.Inputs(id)) == 0
}

func (s *Scheduler) markOutputs(id graph.StepID, dirty bool) {
	for _, output := range s.graph.Outputs(id) {
		s.files[output].dirty = dirty
	}
}

// outOfDate says why a step must run, or returns "". Only its inputs are looked
// at unless thorough is set.
func (s *Scheduler) outOfDate(id graph.StepID, groups *[inputGroups][]graph.FileID, thorough bool) string {
	var reason string
	newest, newestTime := graph.NoFile, int64(0)
	for _, inputs := range groups[:orderOnlyInputs] {
		for _, input := range inputs {
			file := &s.files[input]
			if file.dirty {
				if reason == "" {
					reason = s.dirtyInput(input)
				}
				s.explainDirty(id, input)
			} else if file.modTime > newestTime || newest == graph.NoFile {
				newest, newestTime = input, file.modTime
			}
		}
	}
	if reason != "" || !thorough {
		return reason
	}
	if s.graph.Traits(id).Phony {
		return s.settlePhony(id, newest)
	}
	for _, output := range s.graph.Outputs(id) {
		if reason = s.outputOutOfDate(id, output, newest); reason != "" {
			s.explain(id, reason)
			return reason
		}
	}
	return s.askTracker(id)
}

func (s *Scheduler) askTracker(id graph.StepID) string {
	if s.options.Tracker == nil || s.graph.Traits(id).Phony {
		return ""
	}
	reason := s.options.Tracker.Stale(id)
	s.explain(id, reason)
	return reason
}

// settlePhony passes the time of a phony step's newest input on to its outputs.
func (s *Scheduler) settlePhony(id graph.StepID, newest graph.FileID) string {
	for _, output := range s.graph.Outputs(id) {
		switch file := &s.files[output]; {
		case file.exists:
		case s.isBarePhony(id):
			return missingOutput(s.graph.Path(output))
		case newest != graph.NoFile:
			file.modTime = max(file.modTime, s.files[newest].modTime)
		}
	}
	return ""
}

// outputOutOfDate applies ninja's rules to one output of a step whose inputs are
// all clean.
func (s *Scheduler) outputOutOfDate(id graph.StepID, output, newest graph.FileID) string {
	traits, file := s.graph.Traits(id), &s.files[output]
	if !file.exists {
		return missingOutput(s.graph.Path(output))
	}
	entry := s.options.Journal.Entry(output)
	olderThanInput := func(modTime int64) bool { return newest != graph.NoFile && modTime < s.files[newest].modTime }
	older := func(what string, modTime int64) string {
		return fmt.Sprintf("%s %s older than most recent input %s (%d vs %d)",
			what, s.graph.Path(output), s.graph.Path(newest), modTime, s.files[newest].modTime)
	}
	switch {
	// A restat step may leave its output old. The log has when it last ran.
	case (!traits.Restat || entry == nil) && olderThanInput(file.modTime):
		return older("output", file.modTime)
	case entry == nil && traits.Generator:
		return ""
	case entry == nil:
		return "command line not found in log for " + s.graph.Path(output)
	case !traits.Generator && entry.CommandHash != traits.CommandHash:
		return "command line changed for " + s.graph.Path(output)
	// A run that failed, or that an edit overtook, leaves a new but wrong output.
	case olderThanInput(entry.ModTime):
		return older("recorded mtime of", entry.ModTime)
	}
	return ""
}

func missingOutput(path string) string { return "output " + path + " doesn't exist" }

func (s *Scheduler) dirtyInput(input graph.FileID) string {
	if s.graph.Producer(input) == graph.NoStep {
		return s.graph.Path(input) + " is missing"
	}
	return s.graph.Path(input) + " is dirty"
}

func (s *Scheduler) explain(id graph.StepID, text string) {
	if s.options.Explain && text != "" {
		s.explanations[id] = append(s.explanations[id], text)
	}
}

func (s *Scheduler) explainDirty(id graph.StepID, input graph.FileID) {
	if s.options.Explain {
		s.explain(id, s.graph.Path(input)+" is dirty")
	}
}
