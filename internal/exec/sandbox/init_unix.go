//go:build unix

package sandbox

import (
	"os"
	"syscall"
)

// A copy of this program learns its role from its first argument. That looks
// like a flag, so a program that forgot Init refuses it instead of running.
const (
	watchdogRole = "--sandbox-watchdog"
	helperRole   = "--sandbox-helper"
	rootedRole   = "--sandbox-rooted"
)

// copyName is what such a copy is called in a list of processes.
const copyName = "saggar-sandbox"

// IsHelper reports whether a command line is that of a process which runs steps.
func IsHelper(args []string) bool { return len(args) > 0 && args[0] == copyName }

// Init must come first in main and in TestMain. In a process that an Executor
// started as its helper, it does that work and exits.
func Init() {
	if len(os.Args) < 2 || os.Args[0] != copyName {
		return
	}
	switch os.Args[1] {
	case watchdogRole:
		serveAsWatchdog()
	case helperRole:
		serveAsHelper(os.Args[2:])
	case rootedRole:
		serveAsRooted(os.Args[2:])
	default:
		return
	}
	// Under the race detector, os.Exit first sleeps for a second.
	syscall.Exit(0)
}
