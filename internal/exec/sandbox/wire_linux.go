package sandbox

import (
	"encoding/gob"
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/saggar-build/saggar/internal/exec/action"
)

// wire is one end of the socket between an Executor and a helper. Both are the
// same program, so the messages need no version. The Executor sends a setup and
// gets a handshake; then, for each request, replies up to the one with a result.
type wire struct {
	socket *os.File
	*gob.Encoder
	*gob.Decoder
}

func newWire(fd int) *wire {
	_ = unix.SetNonblock(fd, true) // The runtime's poller waits for it, not a thread.
	socket := os.NewFile(uintptr(fd), "sandbox helper")
	return &wire{socket, gob.NewEncoder(socket), gob.NewDecoder(socket)}
}

// service is what a helper does to every action that it runs.
type service struct {
	Observe, AnyProgram, Offline, Confine, Console bool
}

// isolation is how a helper gets its namespaces.
type isolation uint8

// In order of preference.
const (
	// privileged helpers need no user namespace, so files look as they are.
	privileged isolation = iota
	userNamespace
	// filtered helpers have no namespaces. They refuse sockets, and cannot confine.
	filtered
)

type setup struct {
	Service   service
	Isolation isolation
	// Probe asks whether a helper like this one could confine.
	Probe bool
}

// handshake holds the reason for each thing that a new helper cannot do.
type handshake struct {
	NoObserve, NoIsolation, NoConfine string
	DropsPrivileges                   bool
}

// request is an action to run, or else a signal for the one that is running.
type request struct {
	Action *action.Action
	Signal syscall.Signal
}

// reply is some of an action's output, or else its result.
type reply struct {
	Output []byte
	// Stdout is set if the output is known to come from standard output.
	Stdout bool
	Result *result
}

// result is an action.Outcome less its output, or else a failure.
type result struct {
	ExitCode, Ran int
	Signal        string
	CPU           time.Duration
	PeakMemory    int64
	Observed      bool
	Accesses      []action.Access
	Inodes        map[string]uint64
	Privileged    string
	Violations    []action.Violation

	Failure *failure
	// Last is set when the helper takes no more requests.
	Last bool
}

func resultOf(o *action.Outcome, err error) *result {
	if err != nil {
		f := &failure{Message: err.Error()}
		errors.As(err, &f.Errno)
		return &result{Failure: f}
	}
	return &result{
		ExitCode: o.ExitCode, Ran: o.Ran, Signal: o.Signal, CPU: o.CPU, PeakMemory: o.PeakMemory,
		Observed: o.Observed, Accesses: o.Accesses, Inodes: o.Inodes, Privileged: o.Privileged, Violations: o.Violations,
	}
}

func (r *result) outcome() (*action.Outcome, error) {
	if r.Failure != nil {
		return nil, r.Failure
	}
	return &action.Outcome{
		ExitCode: r.ExitCode, Ran: r.Ran, Signal: r.Signal, CPU: r.CPU, PeakMemory: r.PeakMemory,
		Observed: r.Observed, Accesses: r.Accesses, Inodes: r.Inodes, Privileged: r.Privileged, Violations: r.Violations,
	}, nil
}

// failure is an error in a helper. errors.Is still finds the system's cause.
type failure struct {
	Message string
	Errno   syscall.Errno
}

func (f *failure) Error() string { return f.Message }

func (f *failure) Is(target error) bool { return errors.Is(f.Errno, target) }
