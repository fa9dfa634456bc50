package record

import (
	"time"

	"github.com/saggar-build/saggar/internal/codec"
)

// Interruption is a step that was under way when the build was told to
// stop. It has no result, so it is none of the build's steps.
type Interruption struct {
	Outputs      []string
	Command, Dir string
	Duration     time.Duration
}

// AddInterrupted records a step as an Interruption, with its secrets masked.
func (w *Writer) AddInterrupted(step *Step) {
	masked := w.secrets().maskStep(*step)
	w.Keep()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return
	}
	e := &w.buffer
	e.Data = e.Data[:0]
	e.Frame(func() {
		e.Uint(interruptionFrame)
		encodeTexts(e, masked.Outputs)
		e.Text(masked.Command)
		e.Text(masked.Dir)
		e.Int(int64(time.Since(masked.Start)))
	})
	w.err = w.flush()
}

func decodeInterruption(d *codec.Decoder) Interruption {
	return Interruption{Outputs: codec.List(d, d.Text), Command: d.Text(), Dir: d.Text(), Duration: time.Duration(d.Int())}
}

// Interruptions returns those of every contributor.
func (r *Record) Interruptions() []Interruption {
	var all []Interruption
	for _, p := range r.parts {
		all = append(all, p.interruptions...)
	}
	return all
}
