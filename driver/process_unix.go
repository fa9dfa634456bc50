//go:build unix

package driver

import (
	"os"
	"syscall"
)

// killGroup ends whatever a plugin started.
func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL)
}
