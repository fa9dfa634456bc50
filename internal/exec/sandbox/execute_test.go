package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/saggar-build/saggar/internal/exec/action"
)

func portableTools() tools {
	return tools{
		"report": func(args []string) error {
			input, err := io.ReadAll(os.Stdin)
			fmt.Printf("%q %q ", args, input)
			fmt.Fprintf(os.Stderr, "%s %s ", os.Getenv("GIVEN"), os.Getenv("WITHHELD"))
			fmt.Println(filepath.Base(must(os.Getwd())))
			return err
		},
		"exit": func(args []string) error {
			fmt.Print(args[0])
			os.Exit(must(strconv.Atoi(args[0])))
			return nil
		},
		"print": func(args []string) error {
			_, err := os.Stdout.WriteString(strings.Repeat(args[0], must(strconv.Atoi(args[1]))))
			return err
		},
		"grow": func(args []string) error {
			size, err := strconv.Atoi(args[0])
			runtime.KeepAlive(ballast(size))
			return err
		},
		"hang": func([]string) error {
			err := os.WriteFile("started", nil, 0o644)
			time.Sleep(time.Hour)
			return err
		},
	}
}

func ballast(mebibytes int) []byte {
	memory := make([]byte, mebibytes<<20)
	for i := 0; i < len(memory); i += 4096 {
		memory[i] = 1
	}
	return memory
}

func TestCommandGetsExactlyWhatItIsGiven(t *testing.T) {
	t.Setenv("WITHHELD", "leaked")
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		dir := filepath.Join(newFolder(t, map[string]string{"é dir/x": ""}), "é dir")
		like.Env = []string{"GIVEN=a b", "GOCOVERDIR=" + dir}
		_, text := succeed(t, e, like, tool(dir, "report", `a "b" \`, "", "$x"))
		if want := `["a \"b\" \\" "" "$x"] "" a b  é dir` + "\n"; text != want {
			t.Errorf("got  %s\nwant %s", text, want)
		}
	})
}

func TestCommandsRunUntilOneFails(t *testing.T) {
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		dir := t.TempDir()
		outcome, text := execute(t, e, like, tool(dir, "exit", "0"), tool(dir, "exit", "7"), tool(dir, "exit", "9"))
		if outcome.ExitCode != 7 || outcome.Ran != 2 || outcome.Signal != "" || text != "07" {
			t.Errorf("got %+v, and output %q", outcome, text)
		}
	})
}

func TestLongOutputArrivesWhole(t *testing.T) {
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		_, text := succeed(t, e, like, tool(t.TempDir(), "print", "0123456", "300000"))
		if text != strings.Repeat("0123456", 300000) {
			t.Errorf("got %d bytes, or other ones", len(text))
		}
	})
}

func TestCommandThatCannotStartIsAnError(t *testing.T) {
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		dir := t.TempDir()
		missing := filepath.Join(dir, "missing")
		for _, command := range []action.Command{{Path: missing, Args: []string{"x"}, Dir: dir}, tool(missing, "exit", "0")} {
			like.Commands = []action.Command{command}
			_, err := e.Execute(t.Context(), &like)
			if err == nil || !strings.Contains(err.Error(), missing) {
				t.Errorf("got %v, want an error that names %s", err, missing)
			}
			if command.Path == missing && !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%v has lost its cause", err)
			}
		}
		succeed(t, e, like, tool(dir, "exit", "0"))
	})
}

func TestPeakMemoryIsTheCommandsOwn(t *testing.T) {
	defer runtime.KeepAlive(ballast(80))
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		small, _ := succeed(t, e, like, tool(t.TempDir(), "grow", "0"))
		if small.PeakMemory <= 0 || small.PeakMemory > 70<<20 {
			t.Errorf("a small command took %d MiB", small.PeakMemory>>20)
		}
		large, _ := succeed(t, e, like, tool(t.TempDir(), "grow", "200"))
		if large.PeakMemory < 195<<20 || large.CPU <= 0 {
			t.Errorf("a command of 200 MiB took %d MiB, and %v", large.PeakMemory>>20, large.CPU)
		}
	})
}

func TestActionsRunSideBySide(t *testing.T) {
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		var all sync.WaitGroup
		for code := range 6 {
			a := like
			a.Env, a.Commands = os.Environ(), []action.Command{tool(t.TempDir(), "exit", strconv.Itoa(code))}
			all.Go(func() {
				for range 3 {
					outcome, err := e.Execute(t.Context(), &a)
					if err != nil {
						t.Error(err)
					} else if text, _ := outcome.Output.Bytes(); outcome.ExitCode != code || string(text) != strconv.Itoa(code) {
						t.Errorf("action %d: exit code %d, output %q", code, outcome.ExitCode, text)
					}
				}
			})
		}
		all.Wait()
	})
}

// interrupt runs an action until a file appears, and then ends its context.
func interrupt(t *testing.T, e *Executor, a action.Action, ready string, cause error) {
	t.Helper()
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	a.Env = os.Environ()
	ended := make(chan error, 1)
	go func() {
		_, err := e.Execute(ctx, &a)
		ended <- err
	}()
	eventually(t, "the command is ready", func() bool { return exists(ready) || len(ended) > 0 })
	cancel(cause)
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the context's error", err)
	}
}

func TestEndedContextStopsTheAction(t *testing.T) {
	eachWay(t, func(t *testing.T, e *Executor, like action.Action) {
		dir := t.TempDir()
		like.Commands = []action.Command{tool(dir, "hang")}
		interrupt(t, e, like, filepath.Join(dir, "started"), nil)
		succeed(t, e, like, tool(dir, "exit", "0"))
	})
}
