package replay

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain"
)

// openShell replaces the action's commands by a shell, in which "step" runs them.
func (r *replayer) openShell(w *rootFS, a *action.Action) error {
	var lines []string
	for i, c := range a.Commands {
		line := shell.Join(append([]string{c.Path}, c.Args[1:]...))
		if i == 0 && !r.IsShellLine() {
			line += scriptArguments()
		}
		lines = append(lines, line)
	}
	name, script := stepScriptName, "#!/bin/sh\ncd "+shell.QuotePOSIX(a.Commands[0].Dir)+" &&\n"+strings.Join(lines, " &&\n")+"\n"
	if runtime.GOOS == "windows" {
		name, script = name+".cmd", strings.Join(lines, " && ")+"\r\n"
	}
	path := filepath.Join(w.path(r.Scratch), name)
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	a.Env = toolchain.Setenv(a.Env, "PS1=(replay) $ ", "PATH="+w.move(r.Scratch)+string(filepath.ListSeparator)+toolchain.Getenv(a.Env, "PATH"))
	a.Commands = []action.Command{{Path: r.shell, Args: []string{r.shell}, Dir: a.Commands[0].Dir}}
	r.Say("this shell is in the step's folder and environment; 'step' runs its command, and 'exit' leaves")
	return os.WriteFile(path, []byte(script), 0o755)
}

func scriptArguments() string {
	if runtime.GOOS == "windows" {
		return " %*"
	}
	return ` "$@"`
}

func userShell() string { return cmp.Or(os.Getenv("SHELL"), os.Getenv("ComSpec"), "/bin/sh") }
