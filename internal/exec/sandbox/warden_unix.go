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

// warden is a process that kills the running commands if we die without the
// chance to. It is told of each command through a pipe, and acts when the pipe
// closes. Where it cannot start, commands outlive a killed build, as ninja's do.
type warden struct {
	once sync.Once
	// pid is 0 if there is no warden.
	pid  int
	pipe int
}

// notice is a job's pipe (8 bytes), its pid (4) and whether it is running (1).
type notice [16]byte

// wardenNap is how many milliseconds the warden lets notices pile up, so that
// it is not woken for each command. On Linux our death ends the nap.
const wardenNap = 50

// wake starts the warden, the first time.
func (w *warden) wake() {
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
		pid, err := spawn(ownProgram(), []string{copyName, wardenRole}, &syscall.ProcAttr{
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

func (w *warden) watch(j job) {
	w.wake()
	w.tell(j, 1)
}

// release lets whatever the job left running, such as a compiler server, live.
func (w *warden) release(j job) { w.tell(j, 0) }

func (w *warden) tell(j job, running byte) {
	if w.pid == 0 {
		return
	}
	var n notice
	binary.LittleEndian.PutUint64(n[0:], j.pipe)
	binary.LittleEndian.PutUint32(n[8:], uint32(j.pid))
	n[12] = running
	_, _ = unix.Write(w.pipe, n[:])
}

func (w *warden) dismiss() {
	if w.pid == 0 {
		return
	}
	_ = syscall.Kill(w.pid, syscall.SIGKILL)
	_, _ = syscall.Wait4(w.pid, nil, 0, nil)
	_ = unix.Close(w.pipe)
	*w = warden{}
}

// serveAsWarden is the warden's own side.
func serveAsWarden() {
	running := map[job]bool{}
	// Notices are written whole, so a read of a multiple of their size splits none.
	buffer := make([]byte, 4096*len(notice{}))
	for {
		size, err := os.Stdin.Read(buffer)
		if err == io.EOF {
			break
		} else if err != nil {
			return
		}
		for n := buffer[:size]; len(n) >= len(notice{}); n = n[len(notice{}):] {
			j := job{pipe: binary.LittleEndian.Uint64(n), pid: int(binary.LittleEndian.Uint32(n[8:]))}
			delete(running, job{pipe: j.pipe})
			if n[12] != 0 {
				running[j] = true
			} else {
				delete(running, j)
			}
		}
		if size < len(buffer)/4 {
			_, _ = unix.Poll([]unix.PollFd{{Fd: 0}}, wardenNap)
		}
	}
	var killing sync.WaitGroup
	for j := range running {
		killing.Go(func() { j.stop(syscall.SIGKILL) })
	}
	killing.Wait()
}
