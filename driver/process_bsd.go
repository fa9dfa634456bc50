//go:build unix && !linux

package driver

import (
	"os/exec"
	"syscall"
)

// isolate gives a plugin its own process group.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
}
