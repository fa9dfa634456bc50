package record

import "time"

// Interruption is a step that was under way when the build was told to
// stop. It has no result, so it is none of the build's steps.
type Interruption struct {
	Outputs      []string
	Command, Dir string
	Duration     time.Duration
}

// AddInterrupted records a step as an Interruption, with its secrets masked.
func (w *Writer) AddInterrupted(step *Step) {
	masked := step.without(w.masker.learn(step))
	w.Keep()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return
	}
	stopped := Interruption{Outputs: masked.Outputs, Command: masked.Command, Dir: masked.Dir, Duration: time.Since(masked.Start)}
	w.buffer.Data = w.buffer.Data[:0]
	appendFrame(&w.buffer, interruptionFrame, stopped.fields)
	w.err = w.flush()
}

// Interruptions returns those of every contributor.
func (r *Record) Interruptions() []Interruption {
	var all []Interruption
	for _, p := range r.parts {
		all = append(all, p.interruptions...)
	}
	return all
}
