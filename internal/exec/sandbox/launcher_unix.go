//go:build unix

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/saggar-build/saggar/internal/exec/action"
)

// Shell returns the command by which ninja would run a command line.
func Shell(line, dir string) action.Command {
	return action.Command{Path: "/bin/sh", Args: []string{"/bin/sh", "-c", line}, Dir: dir}
}

// launcher starts commands and waits for them.
type launcher struct {
	// start and await, if set, take the place of spawn and of waiting. A helper sets
	// them, and needs no watchdog, since it outlives a killed build itself.
	start    func(c *action.Command, attr *syscall.ProcAttr) (pid int, err error)
	await    func() (syscall.WaitStatus, syscall.Rusage)
	watchdog watchdog
	memory   peakMemoryReader
}

// nullDevice is the input of every command. It stays open.
var nullDevice = sync.OnceValues(func() (int, error) {
	return unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
})

// runCommand runs one command, and adds what came of it to outcome. As under
// ninja, it is over when it has exited and nothing holds its output open.
func (l *launcher) runCommand(ctx context.Context, a *action.Action, c *action.Command, output io.Writer, outcome *action.Outcome) error {
	var (
		job  job
		pipe *os.File
		err  error
	)
	if a.Console {
		job.pid, err = l.launch(c, &syscall.ProcAttr{Dir: c.Dir, Env: a.Env, Files: []uintptr{0, 1, 2}})
	} else {
		job, pipe, err = l.launchPiped(c, a.Env)
	}
	if err != nil {
		return startError(c, err)
	}
	l.guard(job)
	if a.Started != nil {
		a.Started(job.pid)
	}

	stopped := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		defer close(stopped)
		job.stop(interruptingSignal(ctx))
		if pipe != nil {
			_ = pipe.SetReadDeadline(time.Now())
		}
	})
	if pipe != nil {
		drain(pipe, output)
		defer func() { _ = pipe.Close() }()
	}
	err = l.wait(job.pid, outcome)
	if !disarm() {
		<-stopped
		err = ctx.Err()
	}
	l.watchdog.release(job)
	return err
}

// launchPiped starts a command in a process group of its own, with no input and
// one pipe for both output streams.
func (l *launcher) launchPiped(c *action.Command, env []string) (job, *os.File, error) {
	null, err := nullDevice()
	if err != nil {
		return job{}, nil, err
	}
	ends, err := newPipe()
	if err != nil {
		return job{}, nil, err
	}
	defer func() { _ = unix.Close(ends[1]) }()
	// With this flag the runtime's poller waits for the pipe, not a thread.
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETFL, unix.O_NONBLOCK)
	pipe := os.NewFile(uintptr(ends[0]), "output")

	// The watchdog hears of the pipe first, in case we die as the command starts.
	piped := job{pipe: pipeIdentity(ends[0])}
	l.guard(piped)
	piped.pid, err = l.launch(c, &syscall.ProcAttr{
		Dir:   c.Dir,
		Env:   env,
		Files: []uintptr{uintptr(null), uintptr(ends[1]), uintptr(ends[1])},
		Sys:   &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		l.watchdog.release(piped)
		_ = pipe.Close()
		return job{}, nil, err
	}
	return piped, pipe, nil
}

func (l *launcher) launch(c *action.Command, attr *syscall.ProcAttr) (int, error) {
	if l.start != nil {
		return l.start(c, attr)
	}
	return spawnCommand(c, attr)
}

func (l *launcher) guard(j job) {
	if l.start == nil {
		l.watchdog.watch(j)
	}
}

func (l *launcher) reap(pid int) (status syscall.WaitStatus, usage syscall.Rusage, err error) {
	if l.await != nil {
		status, usage = l.await()
		return status, usage, nil
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, &usage)
	}
	return status, usage, err
}

func (l *launcher) wait(pid int, outcome *action.Outcome) error {
	status, usage, err := l.reap(pid)
	if err != nil {
		return fmt.Errorf("waiting for process %d: %w", pid, err)
	}
	outcome.CPU += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	outcome.PeakMemory = max(outcome.PeakMemory, l.memory.peak(&usage))
	outcome.ExitCode = status.ExitStatus()
	if status.Signaled() {
		outcome.ExitCode = 128 + int(status.Signal())
		if outcome.Signal = unix.SignalName(status.Signal()); outcome.Signal == "" {
			outcome.Signal = status.Signal().String()
		}
	}
	return nil
}

func (l *launcher) close() { l.watchdog.shutDown() }
