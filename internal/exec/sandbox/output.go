package sandbox

import (
	"io"
	"sync"
)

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
