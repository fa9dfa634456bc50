package progress

import (
	"bufio"
	"io"

	"github.com/saggar-build/saggar/internal/exec/action"
)

// Printer keeps the status line and the steps' output apart. On a smart
// terminal each status line is written over the last.
type Printer struct {
	Terminal
	sink io.Writer
	out  *bufio.Writer
	// midLine is set when the cursor is not at the start of a line.
	midLine bool
	// onStatus is set when what that line holds is a status, and not output.
	onStatus bool
	// held is not nil while a step has the console. It collects what is to be
	// printed afterwards, and heldStatus is the latest status line.
	held       *action.Output
	heldStatus string
}

// NewPrinter returns a Printer that writes to w, which is the terminal t.
func NewPrinter(w io.Writer, t Terminal) *Printer {
	return &Printer{Terminal: t, sink: w, out: bufio.NewWriter(w)}
}

// Flush forgets an error, so that a full disk or terminal loses only this text.
func (p *Printer) Flush() {
	if p.out.Flush() != nil {
		p.out.Reset(p.sink)
	}
}

// Write prints, or holds back while a step has the console.
func (p *Printer) Write(data []byte) (int, error) {
	if len(data) > 0 {
		p.midLine, p.onStatus = data[len(data)-1] != '\n', false
	}
	if p.held != nil {
		return p.held.Write(data)
	}
	return p.out.Write(data)
}

// Status prints a status line.
func (p *Printer) Status(line string) {
	switch {
	case p.held != nil:
		p.heldStatus = line
	case p.Smart:
		if !p.onStatus {
			p.Text("")
		}
		if width := p.Width(); width > 0 {
			line = elide(line, width)
		}
		_, _ = p.out.WriteString("\r" + line + "\x1b[K")
		p.midLine, p.onStatus = true, true
	default:
		// As under ninja, this follows directly on output that lacks a last newline.
		_, _ = p.out.WriteString(line)
		_ = p.out.WriteByte('\n')
	}
}

// Text prints on a new line.
func (p *Printer) Text(text string) {
	if p.held != nil && p.heldStatus != "" {
		_, _ = io.WriteString(p.held, p.heldStatus+"\n")
		p.heldStatus = ""
	}
	if p.midLine {
		text = "\n" + text
	}
	_, _ = io.WriteString(p, text)
}

// Output prints a step's output on a new line, without colours if they would
// only be noise in a file.
func (p *Printer) Output(output *action.Output) {
	p.Text("")
	if p.Color {
		_, _ = output.WriteTo(p)
	} else {
		_, _ = output.WriteTo(&escapeStripper{w: p})
	}
}

// LockConsole holds back all printing, while a step has the terminal.
func (p *Printer) LockConsole() {
	p.Text("")
	p.held = new(action.Output)
}

// UnlockConsole prints what was held back.
func (p *Printer) UnlockConsole() {
	held := p.held
	if held == nil {
		return
	}
	p.held, p.midLine = nil, false
	_, _ = held.WriteTo(p)
	held.Close()
	if p.heldStatus != "" {
		p.Status(p.heldStatus)
		p.heldStatus = ""
	}
}
