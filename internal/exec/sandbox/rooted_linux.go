package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/saggar-build/saggar/internal/exec/action"
)

// ExecuteRooted runs an action of one command, observed, with the folder root as
// all of its file system but /dev, /proc and /sys. Programs, their loader and
// their libraries come from there too.
//
// It needs no privilege and no namespace, which containers commonly deny: it
// traces the processes, and rewrites the paths in their system calls. That costs
// more than an Executor's observation does, so it serves only on remote workers.
func ExecuteRooted(root string, a *action.Action) (*action.Outcome, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	// Only the thread that has started a process may trace it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	t := newTracer(root)
	command := a.Commands[0]
	start, errno := t.launch(command.Path, command.Dir, textWords(command.Args))
	if errno != 0 {
		return nil, startError(&command, errno)
	}
	args := []string{copyName, rootedRole, start.file}
	for _, arg := range start.args {
		args = append(args, arg.text)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	input, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	printed, err := os.CreateTemp(filepath.Dir(root), "output-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(printed.Name())
	defer printed.Close()
	pid, err := syscall.ForkExec(self, args, &syscall.ProcAttr{
		Dir: root + command.Dir, Env: a.Env, Files: []uintptr{input.Fd(), printed.Fd(), printed.Fd()}, Sys: &syscall.SysProcAttr{Ptrace: true},
	})
	if err != nil {
		return nil, fmt.Errorf("a process cannot be traced here: %w", err)
	}
	t.programs[pid] = start.program
	status, usage, err := t.follow(pid)
	if err != nil {
		return nil, err
	}
	outcome := &action.Outcome{
		ExitCode: status.ExitStatus(), Ran: 1, Output: new(action.Output), Observed: !t.escaped,
		CPU: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), PeakMemory: usage.Maxrss << 10,
	}
	if status.Signaled() {
		outcome.ExitCode = 128 + int(status.Signal())
	}
	for _, path := range slices.Sorted(maps.Keys(t.accesses)) {
		outcome.Accesses = append(outcome.Accesses, t.accesses[path])
	}
	_, err = io.Copy(outcome.Output, io.NewSectionReader(printed, 0, 1<<62))
	if !t.armed {
		complaint, _ := outcome.Output.Bytes()
		err = errors.New(string(complaint))
	}
	return outcome, err
}

// serveAsRooted becomes the traced command, under the filter that stops its calls.
func serveAsRooted(args []string) {
	runtime.LockOSThread()
	calls := append(observedCalls(), call{number: unix.SYS_GETCWD})
	_, err := stoppingFilter(calls, unix.SECCOMP_RET_TRACE).install(0)
	if err != nil {
		err = fmt.Errorf("seccomp is denied here: %w", err)
	} else {
		err = fmt.Errorf("%s: %w", args[0], syscall.Exec(args[0], args[1:], os.Environ()))
	}
	fmt.Fprint(os.Stderr, err)
	os.Exit(1)
}

// follow serves the stops of a process and its descendants until it has ended.
func (t *tracer) follow(first int) (status unix.WaitStatus, usage unix.Rusage, err error) {
	const options = unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_EXITKILL |
		unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEEXEC
	for prepared := false; ; prepared = true {
		pid, err := unix.Wait4(-1, &status, unix.WALL|unix.WNOTHREAD, &usage)
		for errors.Is(err, unix.EINTR) {
			pid, err = unix.Wait4(-1, &status, unix.WALL|unix.WNOTHREAD, &usage)
		}
		if err == nil && !prepared && status.Stopped() {
			err = unix.PtraceSetOptions(pid, options)
		}
		if err != nil || pid == first && !status.Stopped() {
			return status, usage, err
		}
		if !status.Stopped() {
			delete(t.programs, pid)
			delete(t.rewritten, pid)
			continue
		}
		signal := status.StopSignal()
		switch event := int(status >> 16); {
		case event == unix.PTRACE_EVENT_SECCOMP && t.armed:
			t.enter(pid)
		case event == unix.PTRACE_EVENT_EXEC:
			t.armed, t.programs[pid] = true, cmp.Or(t.rewritten[pid].program, t.programs[pid])
			delete(t.rewritten, pid)
		case signal == unix.SIGTRAP|0x80:
			t.leave(pid)
		}
		if signal&^0x80 == unix.SIGTRAP || signal == unix.SIGSTOP {
			// These come of the tracing itself.
			signal = 0
		}
		// A process may have been killed meanwhile, and is then reported next.
		if _, pending := t.rewritten[pid]; pending {
			_ = unix.PtraceSyscall(pid, int(signal))
		} else {
			_ = unix.PtraceCont(pid, int(signal))
		}
	}
}
