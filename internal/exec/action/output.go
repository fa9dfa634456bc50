package action

import (
	"fmt"
	"io"
	"os"
)

// outputInMemory is how much of a step's output is held in memory. The rest
// goes to a temporary file, so a step that prints without end costs no memory.
const outputInMemory = 4 << 20

// excerptTail is how much of the end of a long output an excerpt keeps.
const excerptTail = 256 << 10

// Output is what a step printed. The zero value and nil are empty. It is not
// safe for concurrent use.
type Output struct {
	head    []byte
	spill   *os.File
	spilled int64
	// lost counts bytes that no temporary file would take.
	lost int64
	// stdout are the parts that are known to come from standard output, in order.
	stdout []span
}

// NewOutput returns an Output that holds text.
func NewOutput(text []byte) *Output { return &Output{head: text} }

// Write never fails: a full disk must not break the pipe of a working step.
func (o *Output) Write(p []byte) (int, error) {
	if o.spill == nil && o.lost == 0 {
		if len(o.head)+len(p) <= outputInMemory {
			o.head = append(o.head, p...)
			return len(p), nil
		}
		if file, err := os.CreateTemp("", "saggar-output-"); err == nil {
			o.spill = file
			// Where an open file can be unlinked, a killed build leaves nothing.
			_ = os.Remove(file.Name())
		}
	}
	written := 0
	if o.spill != nil && o.lost == 0 {
		written, _ = o.spill.Write(p)
	}
	o.spilled += int64(written)
	o.lost += int64(len(p) - written)
	return len(p), nil
}

// Len is the number of bytes printed.
func (o *Output) Len() int64 {
	if o == nil {
		return 0
	}
	return int64(len(o.head)) + o.spilled + o.lost
}

// Bytes returns the output if whole is true. Otherwise the output was too long
// to hold, and text is its start and its end, with a line that says so.
func (o *Output) Bytes() (text []byte, whole bool) {
	if o == nil {
		return nil, true
	}
	if o.Len() == int64(len(o.head)) {
		return o.head, true
	}
	tail := make([]byte, min(o.spilled, excerptTail))
	if len(tail) > 0 {
		n, _ := o.spill.ReadAt(tail, o.spilled-int64(len(tail)))
		tail = tail[:n]
	}
	text = append(text, o.head...)
	text = append(text, omission(o.Len()-int64(len(o.head)+len(tail)))...)
	return append(text, tail...), false
}

// WriteTo copies all of the output to w. Another Output keeps its streams apart.
func (o *Output) WriteTo(w io.Writer) (int64, error) {
	if o == nil {
		return 0, nil
	}
	if other, ok := w.(*Output); ok {
		w = &splitter{parts: o.stdout, stdout: other.Stdout(), stderr: other}
	}
	n, err := w.Write(o.head)
	total := int64(n)
	if err == nil && o.spill != nil {
		var copied int64
		copied, err = io.Copy(w, io.NewSectionReader(o.spill, 0, o.spilled))
		total += copied
	}
	if err == nil && o.lost > 0 {
		n, err = io.WriteString(w, omission(o.lost))
		total += int64(n)
	}
	return total, err
}

// Close frees the temporary file, if there is one.
func (o *Output) Close() {
	if o != nil && o.spill != nil {
		_ = o.spill.Close()
		_ = os.Remove(o.spill.Name())
		*o = Output{head: o.head, stdout: o.stdout}
	}
}

func omission(size int64) string {
	return fmt.Sprintf("\n[saggar: %d bytes of output left out]\n", size)
}
