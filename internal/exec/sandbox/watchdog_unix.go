//go:build unix

package sandbox

import (
	"encoding/binary"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// watchdog is a process that kills the running commands if we die without the
// chance to. It is told of each command through a pipe, and acts when the pipe
// closes. Where it cannot start, commands outlive a killed build, as ninja's do.
type watchdog struct {
	once sync.Once
	// pid is 0 if there is no watchdog.
	pid  int
	pipe int
}

// jobEvent is a job's pipe (8 bytes), its pid (4) and whether it is running (1).
type jobEvent [16]byte

// watchdogPause is how many milliseconds the watchdog lets events pile up, so that
// it is not woken for each command. On Linux our death ends the pause.
const watchdogPause = 50

// ensureStarted starts the watchdog, the first time.
func (w *watchdog) ensureStarted() {
	w.once.Do(func() {
		null, err := nullDevice()
		if err != nil {
			return
		}
		ends, err := newPipe()
		if err != nil {
			return
		}
		defer func() { _ = unix.Close(ends[0]) }()
		// In a session of its own, it survives a signal to our whole group.
		pid, err := spawn(ownProgram(), []string{copyName, watchdogRole}, &syscall.ProcAttr{
			Dir:   "/",
			Env:   []string{"GOMAXPROCS=1"},
			Files: []uintptr{uintptr(ends[0]), uintptr(null), uintptr(null)},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
		if err != nil {
			_ = unix.Close(ends[1])
			return
		}
		w.pid, w.pipe = pid, ends[1]
	})
}

func (w *watchdog) watch(j job) {
	w.ensureStarted()
	w.tell(j, 1)
}

// release lets whatever the job left running, such as a compiler server, live.
func (w *watchdog) release(j job) { w.tell(j, 0) }

func (w *watchdog) tell(j job, running byte) {
	if w.pid == 0 {
		return
	}
	var n jobEvent
	binary.LittleEndian.PutUint64(n[0:], j.pipe)
	binary.LittleEndian.PutUint32(n[8:], uint32(j.pid))
	n[12] = running
	_, _ = unix.Write(w.pipe, n[:])
}

func (w *watchdog) shutDown() {
	if w.pid == 0 {
		return
	}
	_ = syscall.Kill(w.pid, syscall.SIGKILL)
	_, _ = syscall.Wait4(w.pid, nil, 0, nil)
	_ = unix.Close(w.pipe)
	*w = watchdog{}
}

// serveAsWatchdog is the watchdog's own side.
func serveAsWatchdog() {
	running := map[job]bool{}
	// Events are written whole, so a read of a multiple of their size splits none.
	buffer := make([]byte, 4096*len(jobEvent{}))
	for {
		size, err := os.Stdin.Read(buffer)
		if err == io.EOF {
			break
		} else if err != nil {
			return
		}
		for n := buffer[:size]; len(n) >= len(jobEvent{}); n = n[len(jobEvent{}):] {
			j := job{pipe: binary.LittleEndian.Uint64(n), pid: int(binary.LittleEndian.Uint32(n[8:]))}
			delete(running, job{pipe: j.pipe})
			if n[12] != 0 {
				running[j] = true
			} else {
				delete(running, j)
			}
		}
		if size < len(buffer)/4 {
			_, _ = unix.Poll([]unix.PollFd{{Fd: 0}}, watchdogPause)
		}
	}
	var killing sync.WaitGroup
	for j := range running {
		killing.Go(func() { j.stop(syscall.SIGKILL) })
	}
	killing.Wait()
}
