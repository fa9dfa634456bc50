package driver

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate keeps the console's Ctrl-C from a plugin.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// killGroup leaves a plugin's probes to end by themselves: Windows cannot kill
// a process group.
func killGroup(*os.Process) {}
