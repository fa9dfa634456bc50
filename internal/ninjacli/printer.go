package ninjacli

import (
	"bufio"
	"io"

	"github.com/saggar-build/saggar/internal/action"
)

// printer keeps the status line and the steps' output apart. On a smart
// terminal each status line is written over the last.
type printer struct {
	terminal
	out *bufio.Writer
	// midLine is set when the cursor is not at the start of a line.
	midLine bool
	// onStatus is set when what that line holds is a status, and not output.
	onStatus bool
	// held is not nil while a step has the console. It collects what is to be
	// printed afterwards, and heldStatus is the latest status line.
	held       *action.Output
	heldStatus string
}

func newPrinter(w io.Writer, t terminal) *printer {
	return &printer{terminal: t, out: bufio.NewWriter(w)}
}

// flush ignores errors: a build goes on when nobody reads its output.
func (p *printer) flush() { _ = p.out.Flush() }

// Write prints, or holds back while a step has the console.
func (p *printer) Write(data []byte) (int, error) {
	if len(data) > 0 {
		p.midLine, p.onStatus = data[len(data)-1] != '\n', false
	}
	if p.held != nil {
		return p.held.Write(data)
	}
	return p.out.Write(data)
}

func (p *printer) status(line string) {
	switch {
	case p.held != nil:
		p.heldStatus = line
	case p.smart:
		if !p.onStatus {
			p.text("")
		}
		if width := p.width(); width > 0 {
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

// text prints on a new line.
func (p *printer) text(text string) {
	if p.held != nil && p.heldStatus != "" {
		_, _ = io.WriteString(p.held, p.heldStatus+"\n")
		p.heldStatus = ""
	}
	if p.midLine {
		text = "\n" + text
	}
	_, _ = io.WriteString(p, text)
}

// output prints a step's output on a new line, without colours if they would
// only be noise in a file.
func (p *printer) output(output *action.Output) {
	p.text("")
	if p.color {
		_, _ = output.WriteTo(p)
	} else {
		_, _ = output.WriteTo(&escapeStripper{w: p})
	}
}

func (p *printer) lendConsole() {
	p.text("")
	p.held = new(action.Output)
}

func (p *printer) reclaimConsole() {
	held := p.held
	if held == nil {
		return
	}
	p.held, p.midLine = nil, false
	_, _ = held.WriteTo(p)
	held.Close()
	if p.heldStatus != "" {
		p.status(p.heldStatus)
		p.heldStatus = ""
	}
}
