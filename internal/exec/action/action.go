// Package action describes exactly what to run, and the Executor that runs it.
// Building, replay and verification all use the same two, so a replay cannot
// drift from the build.
package action

import (
	"context"
	"time"
)

// Action is a list of commands, and the environment and sandbox that they run in.
type Action struct {
	// Commands run in order, until one fails.
	Commands []Command
	// Env is the whole environment, as NAME=value entries.
	Env []string
	// Scratch is the private temporary folder that Commands and Env mention, if any.
	Scratch string
	// Console gives the commands the Executor's own standard streams. Otherwise input
	// is empty, and both output streams go to Outcome.Output, by way of Streams.
	Console bool
	Streams Streams
	// Observe asks for every file that the commands touch.
	Observe bool
	// AnyProgram is set when the commands may run any program, and not only tools
	// that a driver knows. Observation then takes more care to change nothing.
	AnyProgram bool
	// Offline takes the network away, where the system allows that.
	Offline bool
	// Confine, if set, hides every file outside it. Execute fails where that
	// cannot be enforced.
	Confine *Confinement
	// Started, if set, may be told of a process on this machine that a command is,
	// or descends from, and that serves no other action meanwhile.
	Started func(pid int)
}

// Command is one process to start.
type Command struct {
	// Path is the program, absolute. Args[0] is only what it is called.
	Path string
	Args []string
	// Line, on Windows, is the exact command line, in place of quoting Args.
	Line string
	// Dir is absolute.
	Dir string
	// Process is zero in a build. Verification varies it.
	Process Process
}

// Process is how a command's processes differ from Saggar's own. What the
// system cannot do is left as it is.
type Process struct {
	Addresses Addresses
	// Processors, if not 0, is the most processors that they may run on.
	Processors int
}

// Addresses is whether a process gets a random memory layout.
type Addresses uint8

// The layouts. The zero value is Saggar's own.
const (
	FixedAddresses Addresses = iota + 1
	RandomAddresses
)

// Confinement is all that a strict step may touch, beyond the system's own
// folders. Paths are absolute. One that does not exist stays absent.
type Confinement struct {
	// Readable files and folders.
	Readable []string
	// Outputs are the files that may be written. Nothing else that the step
	// writes outside Scratch reaches the real file system.
	Outputs []string
	// Scratch is the step's private temporary folder.
	Scratch string
	// Root, if set, is a real folder that is the action's root, and gets all that
	// it writes. What Root holds lies over the readable files and the system's,
	// and Hidden names those of them, in Root's folders, that stay absent.
	Root   string
	Hidden []string
}

// Outcome is what came of an Action.
type Outcome struct {
	// ExitCode is that of the last command that ran: 128 plus the number of the
	// signal, if one killed it.
	ExitCode int
	// Signal names that signal, as "SIGKILL".
	Signal string
	// Ran is how many of the commands were started.
	Ran    int
	Output *Output
	// CPU is user and system time, of the commands and their children.
	CPU time.Duration
	// PeakMemory is the largest resident size of any of them, in bytes.
	PeakMemory int64
	// Observed is set when Accesses is complete.
	Observed bool
	Accesses []Access
	// Inodes has, for the paths of Accesses, the plain file that was there when it
	// was first touched. It may lack any of them.
	Inodes map[string]uint64
	// Privileged names a program, such as a setuid one, that would have run without
	// its privileges. The action was killed before that.
	Privileged string
	// Violations are what a confined action tried in vain.
	Violations []Violation
}

// Use is a set of ways in which a path was touched.
type Use uint8

// The uses.
const (
	// Looked is a stat, an access check or the like.
	Looked Use = 1 << iota
	Read
	Executed
	Listed
	// Written covers creating, changing, renaming and removing.
	Written
)

// Access is all that an action did to one path.
type Access struct {
	// Path is absolute, but otherwise as the process spelled it: symlinks and
	// ".." are unresolved.
	Path string
	Use  Use
	// Found is whether anything was there when it was first touched.
	Found bool
}

// Violation is a real file that a confined action looked for but could not see,
// or a file other than its outputs that it wrote.
type Violation struct {
	Path  string
	Write bool
}

// Executor runs actions. It is safe for concurrent use.
type Executor interface {
	// Execute runs an action to its end. A command that fails is an Outcome; an
	// error means that a command could not be started, or that ctx ended, in
	// which case no process of the action is left.
	Execute(ctx context.Context, a *Action) (*Outcome, error)
}
