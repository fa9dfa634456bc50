package schedule

import "time"

// Observer is told how a run goes. Calls come from one goroutine, and the run
// waits for them. Phony steps cause none.
type Observer interface {
	Started(event *Event)
	// Waits is called as a step that has started begins to wait, as for memory,
	// and again as it stops.
	Waits(job *Job, waits bool)
	// Finished is not called for a step that the end of the build stopped.
	// event.Result.Output is valid only during the call.
	Finished(event *Event)
	// Ended is the last call of a run, however that went. Another run may follow,
	// as one does after the manifest has been regenerated.
	Ended(progress Progress)
}

// Event is a step's start or its end.
type Event struct {
	// Job is the same pointer in both events of a step.
	Job *Job
	// Explanations are, under Options.Explain, all the causes of the step's
	// being out of date, in ninja's words.
	Explanations []string
	Start        time.Time
	// Duration and Result are set at the end.
	Duration time.Duration
	Result   Result
	// Progress counts this event.
	Progress Progress
}

// Progress counts the steps of a run, phony ones aside.
type Progress struct {
	// Total falls when restat prunes a step, and rises when a dyndep file or a
	// Tracker finds more to do.
	Total   int
	Started int
	// Finished includes Failed and Cached.
	Finished int
	Failed   int
	Cached   int
	// Saved is the time that the cached steps would have taken.
	Saved time.Duration
	// Elapsed is the time since Options.Begin.
	Elapsed time.Duration

	// spent is the sum of the finished steps' durations.
	spent time.Duration
	// history is what the steps in Total took last time, as far as the log says,
	// and ahead is the part of it that has not finished.
	history, ahead stepTimes
}

type stepTimes struct {
	steps int
	time  time.Duration
}

func (t *stepTimes) add(sign int, duration time.Duration) {
	t.steps += sign
	t.time += time.Duration(sign) * duration
}

// Fraction estimates how much of the work is done, from 0 to 1, by weighing
// each step with the time that it took, or took last time.
func (p Progress) Fraction() float64 {
	ahead := p.ahead
	if ahead.time == 0 || p.historyMisleads() {
		ahead = stepTimes{}
	}
	known := stepTimes{p.Finished + ahead.steps, p.spent + ahead.time}
	if known.steps == 0 || known.time == 0 {
		return 0
	}
	// Steps without a history are taken to be average.
	return float64(p.spent) / float64(known.time) * float64(known.steps) / float64(p.Total)
}

// historyMisleads reports that enough has run to tell that times differ tenfold
// from last time's, as they do when a cache served only one of the builds.
func (p Progress) historyMisleads() bool {
	if p.Elapsed < 15*time.Second || p.Finished == 0 || 20*p.Finished < p.Total {
		return false
	}
	now := float64(p.spent) / float64(p.Finished)
	before := float64(p.history.time) / float64(p.history.steps)
	return max(now, before) >= 10*min(now, before)
}
