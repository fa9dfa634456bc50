package build

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	lockFileName = ".saggar_owner"
	// lockFileFormat has the holder's token, machine, process and that process's
	// start, and last a count that the holder keeps raising.
	lockFileFormat = "saggar owner 1 %s %q %d %q %d\n"
	lockHeartbeat  = time.Second
	// lockAbandoned is how long the count of a holder on another machine may stand still.
	lockAbandoned = 30 * time.Second
)

// lockFile is a lock for file systems whose own locks are missing, or stop at the
// machine. It needs only the exclusive creation of a file.
//
// A killed holder leaves the file behind. On its machine the process table shows
// that. Elsewhere the file stops changing, which compares no two clocks.
type lockFile struct {
	path string
	// timeout is lockAbandoned, but for tests.
	timeout time.Duration
	// own is set, with release, while the lock is held.
	own     holder
	release func()

	// seen is what another holder's file has said since a time.
	seen  string
	since time.Time
	// takeover is the right to remove an abandoned file. Without it, one of two
	// that wait could remove the file that the other has just made.
	takeover *lockFile
}

// holder is what a lock file says. It is zero for one that is half written.
type holder struct {
	token, machine string
	pid            int
	started        string
}

func parseHolder(text string) (h holder) {
	if _, err := fmt.Sscanf(text, lockFileFormat, &h.token, &h.machine, &h.pid, &h.started, new(int)); err != nil {
		return holder{}
	}
	return h
}

// isHere reports whether the holder is, or was, a process that this one can see.
func (h holder) isHere() bool { return h.machine != "" && h.machine == machineID() }

// try is false while another process holds the lock.
func (l *lockFile) try() (bool, error) {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		l.hold(file)
		return true, nil
	} else if !errors.Is(err, fs.ErrExist) {
		return false, err
	}
	if !l.abandoned() {
		return false, nil
	}
	if l.takeover == nil {
		l.takeover = &lockFile{path: l.path + "~", timeout: l.timeout}
	}
	if ok, err := l.takeover.try(); !ok {
		return false, err
	}
	if l.abandoned() {
		err = os.Remove(l.path)
	} else {
		err = nil
	}
	if l.takeover.release(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return l.try()
}

func (l *lockFile) abandoned() bool {
	// Opening the file makes NFS ask the server.
	text, err := os.ReadFile(l.path)
	if gone := errors.Is(err, fs.ErrNotExist); gone || string(text) != l.seen || l.since.IsZero() {
		l.seen, l.since = string(text), time.Now()
	}
	if h := parseHolder(l.seen); h.isHere() {
		return processStart(h.pid) != h.started
	}
	return time.Since(l.since) > l.timeout
}

func (l *lockFile) hold(file *os.File) {
	l.own = holder{rand.Text(), machineID(), os.Getpid(), processStart(os.Getpid())}
	l.since = time.Time{}
	write := func(count int) {
		_, _ = file.WriteAt(fmt.Appendf(nil, lockFileFormat, l.own.token, l.own.machine, l.own.pid, l.own.started, count), 0)
	}
	write(0)
	done := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for count := 1; ; count++ {
			_ = file.Sync()
			select {
			case <-done:
				return
			case <-time.After(lockHeartbeat):
				write(count)
			}
		}
	})
	l.release = func() {
		close(done)
		beating.Wait()
		_ = file.Close()
		// Another machine may have taken over while this process was suspended.
		if text, _ := os.ReadFile(l.path); len(text) == 0 || strings.Contains(string(text), l.own.token) {
			_ = os.Remove(l.path)
		}
	}
}
