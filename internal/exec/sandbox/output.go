package sandbox

import (
	"io"
	"os"
	"sync"
)

// outputs take what a command prints. Unless its streams are apart, stderr takes all.
type outputs struct{ stdout, stderr io.Writer }

// pipes are the reading ends of a command's streams. stdout is nil unless they are apart.
type pipes struct{ stdout, stderr *os.File }

// drain returns when every process has closed them.
func (p pipes) drain(to outputs) {
	if p.stdout == nil {
		drain(p.stderr, to.stderr)
		return
	}
	var turn sync.Mutex
	var other sync.WaitGroup
	other.Go(func() { drain(p.stdout, lockedWriter{&turn, to.stdout}) })
	drain(p.stderr, lockedWriter{&turn, to.stderr})
	other.Wait()
}

func (p pipes) close() { _, _ = p.stdout.Close(), p.stderr.Close() }

type lockedWriter struct {
	turn *sync.Mutex
	to   io.Writer
}

func (w lockedWriter) Write(p []byte) (int, error) {
	w.turn.Lock()
	defer w.turn.Unlock()
	return w.to.Write(p)
}

var drainBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// drain copies what a command prints until every process has closed the pipe.
// io.Copy would allocate a buffer for each command.
func drain(pipe io.Reader, output io.Writer) {
	buffer := drainBuffers.Get().(*[32 << 10]byte)
	defer drainBuffers.Put(buffer)
	for {
		n, err := pipe.Read(buffer[:])
		if n > 0 {
			// The command must not block because its output has nowhere to go.
			_, _ = output.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
