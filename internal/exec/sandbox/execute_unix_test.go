//go:build unix

package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/saggar-build/saggar/internal/exec/action"
)

func unixTools() tools {
	return tools{
		// build is a small Saggar: it runs command lines, in the way that is named.
		"build": func(args []string) error {
			e := New()
			defer e.Close()
			sealed := strings.Contains(args[0], "sealed")
			for _, line := range args[1:] {
				outcome, err := e.Execute(context.Background(), &action.Action{
					Commands: []action.Command{Shell(line, must(os.Getwd()))}, Env: os.Environ(),
					Console: strings.Contains(args[0], "console"), Observe: sealed, Offline: sealed,
				})
				if err != nil {
					return err
				}
				if _, err := outcome.Output.WriteTo(os.Stdout); err != nil {
					return err
				}
			}
			return nil
		},
		// detach runs a command line in a session of its own.
		"detach": func(args []string) error {
			_, err := syscall.Setsid()
			return cmp.Or(err, syscall.Exec("/bin/sh", []string{"sh", "-c", args[0]}, os.Environ()))
		},
	}
}

// outside prepares a tool to run outside any Executor.
func outside(dir, name string, args ...string) *exec.Cmd {
	c := tool(dir, name, args...)
	return &exec.Cmd{Path: c.Path, Args: c.Args, Dir: dir}
}

// toolLine is how a shell starts a tool.
func toolLine(name string) string {
	return fmt.Sprintf("'%s' %s%s", must(os.Executable()), toolPrefix, name)
}

// family is a command line that starts a child, a grandchild and one in another
// session, notes them and itself in "pids", makes "ready", and waits.
func family() string {
	return `echo $$ >pids; sleep 600 & echo $! >>pids
		sh -c 'sleep 600 & echo $! >>pids; : >1; wait' &
		` + toolLine("detach") + ` 'echo $$ >>pids; : >2; exec sleep 600' >/dev/null 2>&1 &
		until [ -e 1 ] && [ -e 2 ]; do sleep 0.01; done; : >ready; wait`
}

// living returns those of the processes noted in a folder that are still alive.
func living(dir string) []int {
	noted := strings.Fields(string(must(os.ReadFile(filepath.Join(dir, "pids")))))
	var alive []int
	for _, p := range processTable() {
		if slices.Contains(noted, strconv.Itoa(p.pid)) {
			alive = append(alive, p.pid)
		}
	}
	return alive
}

var allWays = []string{"plain", "sealed", "plain console", "sealed console"}

func TestSignalIsNamed(t *testing.T) {
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		if outcome, _ := execute(t, e, like, Shell("kill -KILL $$", "/")); outcome.ExitCode != 137 || outcome.Signal != "SIGKILL" {
			t.Errorf("got %+v", outcome)
		}
	})
}

func TestActionLastsWhileItsOutputIsOpen(t *testing.T) {
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		if _, text := succeed(t, e, like, Shell("(sleep 0.2; echo late) & echo early", "/")); text != "early\nlate\n" {
			t.Errorf("got %q", text)
		}
	})
}

func TestCommandLeadsItsOwnProcessGroup(t *testing.T) {
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		succeed(t, e, like, Shell("kill -0 -$$", "/"))
	})
}

func TestConsoleCommandHasOurStreamsAndGroup(t *testing.T) {
	for _, way := range []string{"plain console", "sealed console"} {
		build := outside("/", "build", way, `read line; echo "out $line"; echo err >&2; kill -0 -$$ 2>/dev/null && echo leader`)
		var stderr strings.Builder
		build.Stdin, build.Stderr = strings.NewReader("in\n"), &stderr
		if stdout, err := build.Output(); err != nil || string(stdout) != "out in\n" || stderr.String() != "err\n" {
			t.Errorf("%s: got %q and %q, %v", way, stdout, stderr.String(), err)
		}
	}
}

// Descriptors with gaps between them are the ones that starting a child can lose.
func TestJobserverDescriptorsAreInherited(t *testing.T) {
	for _, way := range allWays {
		for _, numbers := range [][]int{{3, 4}, {4, 5}, {5, 6, 8, 9}, {7, 10, 12, 14, 16, 18, 20}} {
			dir := t.TempDir()
			file := must(os.OpenFile(filepath.Join(dir, "tokens"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644))
			line, want := "", ""
			extra := make([]*os.File, slices.Max(numbers)-2)
			for _, number := range numbers {
				extra[number-3] = file
				line += fmt.Sprintf("echo %d >>/dev/fd/%[1]d;", number)
				want += fmt.Sprintln(number)
			}
			build := outside(dir, "build", way, line, line)
			build.ExtraFiles = extra
			text, err := build.CombinedOutput()
			if got := string(must(os.ReadFile(file.Name()))); err != nil || got != want+want {
				t.Errorf("%s, with %v: got %q, %v\n%s", way, numbers, got, err, text)
			}
			_ = file.Close()
		}
	}
}

func TestProgramThatIsStillOpenForWritingIsAwaited(t *testing.T) {
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		dir := newFolder(t, map[string]string{"program": "#!/bin/sh\necho ran"})
		succeed(t, e, like, Shell(":", dir))
		writer := must(os.OpenFile(dir+"/program", os.O_WRONLY, 0))
		time.AfterFunc(20*time.Millisecond, func() { _ = writer.Close() })
		if _, text := succeed(t, e, like, action.Command{Path: writer.Name(), Args: []string{"program"}, Dir: dir}); text != "ran\n" {
			t.Errorf("got %q", text)
		}
	})
}

type signalCause struct{ signal os.Signal }

func (c signalCause) Error() string     { return c.signal.String() }
func (c signalCause) Signal() os.Signal { return c.signal }

func TestInterruptionPassesOnItsSignalAndLeavesNothing(t *testing.T) {
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		dir := t.TempDir()
		like.Commands = []action.Command{Shell("trap ': >cleaned; exit' USR1; "+family(), dir)}
		interrupt(t, e, like, dir+"/ready", signalCause{syscall.SIGUSR1})
		if alive := living(dir); len(alive) > 0 || !exists(dir+"/cleaned") {
			t.Errorf("left %v; cleaned up: %v", alive, exists(dir+"/cleaned"))
		}
	})
}

func TestProcessesThatIgnoreTheSignalAreKilled(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		t.Parallel()
		dir := t.TempDir()
		like.Commands = []action.Command{Shell("trap '' TERM; "+family(), dir)}
		interrupt(t, e, like, dir+"/ready", nil)
		if alive := living(dir); len(alive) > 0 {
			t.Errorf("left %v", alive)
		}
	})
}

func TestKilledBuildTakesItsCommandsButNotAnEarlierServer(t *testing.T) {
	const server = `(until [ -e ../ask ] || [ ! -d ../server ]; do sleep 0.02; done; : >../answer) >/dev/null 2>&1 &`
	for _, way := range allWays {
		t.Run(way, func(t *testing.T) {
			dir := t.TempDir()
			build := outside(dir, "build", way, "mkdir server; cd server; "+server, family())
			if err := build.Start(); err != nil {
				t.Fatal(err)
			}
			eventually(t, "the command is ready", func() bool { return exists(dir + "/ready") })
			if alive := living(dir); len(alive) != 4 {
				t.Errorf("only %v are running", alive)
			}
			_, _ = build.Process.Kill(), build.Wait()
			eventually(t, "the command's processes die", func() bool { return len(living(dir)) == 0 })
			if err := os.WriteFile(dir+"/ask", nil, 0o644); err != nil {
				t.Fatal(err)
			}
			eventually(t, "the server answers", func() bool { return exists(dir + "/answer") })
		})
	}
}

func BenchmarkTrivialCommand(b *testing.B) {
	for name, like := range map[string]action.Action{"plain": {}, "sealed": {Observe: true, Offline: true}} {
		b.Run(name, func(b *testing.B) {
			e := newExecutor(b)
			for b.Loop() {
				succeed(b, e, like, Shell(":", "/"))
			}
		})
	}
}
