package runner

import (
	"os"

	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
)

// Process is what a session's steps would inherit from the program that asked for them.
type Process struct {
	// Dir is absolute, or empty if it cannot be told.
	Dir string
	// Environ is asked again for each graph, since a build adds to it.
	Environ func() []string
	Console sandbox.Console
}

// OwnProcess returns this process's folder, environment and streams.
func OwnProcess() Process {
	dir, _ := os.Getwd()
	return Process{Dir: dir, Environ: os.Environ, Console: sandbox.OwnConsole()}
}

// Executor starts a session's processes.
type Executor interface {
	action.Executor
	Features() sandbox.Features
	Close()
}
