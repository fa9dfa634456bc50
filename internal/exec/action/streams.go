package action

import (
	"bytes"
	"io"
)

// Streams is what a command's output streams are. The zero value is one pipe for
// both, as under ninja.
type Streams struct {
	// Apart gives each its own pipe, and has the Output note which carried what.
	Apart bool
	// Terminal, with Apart, makes standard error a terminal where the system allows
	// that. It holds the NAME=value entries that describe it to the command.
	Terminal []string
}

// span is a range of an Output's bytes.
type span struct{ start, end int64 }

type stdoutWriter struct{ *Output }

func (w stdoutWriter) Write(p []byte) (int, error) {
	start, end := w.Len(), w.Len()+int64(len(p))
	if last := len(w.stdout) - 1; last >= 0 && w.stdout[last].end == start {
		w.stdout[last].end = end
	} else if len(p) > 0 {
		w.stdout = append(w.stdout, span{start, end})
	}
	return w.Output.Write(p)
}

// Stdout returns the writer for what came from standard output.
func (o *Output) Stdout() io.Writer { return stdoutWriter{o} }

// Split copies what came from standard output to stdout, and the rest to stderr.
func (o *Output) Split(stdout, stderr io.Writer) error {
	if o == nil {
		return nil
	}
	_, err := o.WriteTo(&splitter{parts: o.stdout, stdout: stdout, stderr: stderr})
	return err
}

// splitter is written an Output from its start.
type splitter struct {
	stdout, stderr io.Writer
	// parts are those of standard output that end after at.
	parts []span
	at    int64
}

func (s *splitter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		to, length := s.stderr, int64(len(p)-written)
		if len(s.parts) > 0 && s.at < s.parts[0].start {
			length = min(length, s.parts[0].start-s.at)
		} else if len(s.parts) > 0 {
			to, length = s.stdout, min(length, s.parts[0].end-s.at)
		}
		_, err = to.Write(p[written:][:length])
		if written, s.at = written+int(length), s.at+length; len(s.parts) > 0 && s.at == s.parts[0].end {
			s.parts = s.parts[1:]
		}
	}
	return written, err
}

// Rewritten returns an Output of text, which is an edit of this one's. A line stays
// on standard output if it was there, or if all were.
func (o *Output) Rewritten(text []byte) *Output {
	var stdout, stderr bytes.Buffer
	if _ = o.Split(&stdout, &stderr); stdout.Len() == 0 {
		return NewOutput(text)
	}
	onStdout := map[string]bool{}
	for line := range bytes.Lines(stdout.Bytes()) {
		onStdout[string(line)] = true
	}
	edited := new(Output)
	for line := range bytes.Lines(text) {
		if stderr.Len() == 0 || onStdout[string(line)] {
			_, _ = edited.Stdout().Write(line)
		} else {
			_, _ = edited.Write(line)
		}
	}
	return edited
}
