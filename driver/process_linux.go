package driver

import (
	"os/exec"
	"syscall"
)

// isolate gives a plugin its own process group, and has the kernel kill it when
// Saggar dies, which reaches even a plugin that hangs before it calls Serve.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
