//go:build unix

package intercept

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func relayedSignals() []os.Signal {
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}
}

// commandGotSignal reports whether the command has had a signal already, as it has
// from the keyboard. A second interrupt would cut its cleaning up short.
func commandGotSignal(s os.Signal) bool {
	if s != syscall.SIGINT && s != syscall.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

// Reraise kills this process with the signal that stopped the command, if one did. A
// shell ends its script only for a command that died of the interrupt.
func (e Exit) Reraise() {
	switch e.signal {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL:
		_ = syscall.Kill(os.Getpid(), e.signal)
		// Another thread may be the one to take it.
		time.Sleep(time.Second)
	}
}
