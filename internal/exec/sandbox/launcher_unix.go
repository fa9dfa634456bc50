//go:build unix

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain"
)

// Shell returns the command by which ninja would run a command line.
func Shell(line, dir string) action.Command {
	return action.Command{Path: "/bin/sh", Args: []string{"/bin/sh", "-c", line}, Dir: dir}
}

// launcher starts commands and waits for them.
type launcher struct {
	console Console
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
func (l *launcher) runCommand(ctx context.Context, a *action.Action, c *action.Command, output outputs, outcome *action.Outcome) error {
	var (
		job     job
		reading pipes
		err     error
	)
	if a.Console {
		job.pid, err = l.launch(c, &syscall.ProcAttr{Dir: c.Dir, Env: a.Env, Files: l.console.descriptors()})
	} else {
		job, reading, err = l.launchPiped(c, a)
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
		_, _ = reading.stdout.SetReadDeadline(time.Now()), reading.stderr.SetReadDeadline(time.Now())
	})
	if !a.Console {
		reading.drain(output)
		defer reading.close()
	}
	err = l.wait(job.pid, outcome)
	if !disarm() {
		<-stopped
		err = ctx.Err()
	}
	l.watchdog.release(job)
	return err
}

// launchPiped starts a command in a process group of its own, with no input.
func (l *launcher) launchPiped(c *action.Command, a *action.Action) (_ job, _ pipes, err error) {
	null, err := nullDevice()
	if err != nil {
		return job{}, pipes{}, err
	}
	stdout, err := newPipe()
	if err != nil {
		return job{}, pipes{}, err
	}
	defer func() { _ = unix.Close(stdout[1]) }()
	stderr, env, reading := stdout, a.Env, pipes{stderr: readingEnd(stdout[0])}
	if a.Streams.Apart {
		if stderr, env, err = newStandardError(a); err != nil {
			reading.close()
			return job{}, pipes{}, err
		}
		defer func() { _ = unix.Close(stderr[1]) }()
		reading = pipes{stdout: reading.stderr, stderr: readingEnd(stderr[0])}
	}

	// The watchdog hears of the pipe first, in case we die as the command starts.
	piped := job{pipe: pipeIdentity(stdout[0])}
	l.guard(piped)
	piped.pid, err = l.launch(c, &syscall.ProcAttr{
		Dir:   c.Dir,
		Env:   env,
		Files: []uintptr{uintptr(null), uintptr(stdout[1]), uintptr(stderr[1])},
		Sys:   &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		l.watchdog.release(piped)
		reading.close()
		return job{}, pipes{}, err
	}
	return piped, reading, nil
}

func readingEnd(fd int) *os.File {
	// With this flag the runtime's poller waits for the pipe, not a thread.
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_NONBLOCK)
	return os.NewFile(uintptr(fd), "output")
}

// newStandardError also returns the environment that goes with it.
func newStandardError(a *action.Action) (ends [2]int, env []string, err error) {
	if len(a.Streams.Terminal) > 0 {
		if ends, err = newTerminal(); err == nil {
			return ends, toolchain.Setenv(a.Env, a.Streams.Terminal...), nil
		}
	}
	ends, err = newPipe()
	return ends, a.Env, err
}

func (c Console) descriptors() []uintptr { return []uintptr{c[0].Fd(), c[1].Fd(), c[2].Fd()} }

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
