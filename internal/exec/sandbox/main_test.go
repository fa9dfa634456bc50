package sandbox

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/saggar-build/saggar/internal/exec/action"
)

// toolPrefix marks a first argument that makes the test program one of the tools
// that the tests run as commands.
const toolPrefix = "tool:"

type tools map[string]func(args []string) error

func TestMain(m *testing.M) {
	Init()
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], toolPrefix) {
		all := portableTools()
		maps.Copy(all, systemTools())
		if err := all[strings.TrimPrefix(os.Args[1], toolPrefix)](os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tool(dir, name string, args ...string) action.Command {
	program := must(os.Executable())
	return action.Command{Path: program, Args: append([]string{program, toolPrefix + name}, args...), Dir: dir}
}

func newExecutor(t testing.TB) *Executor {
	e := New()
	t.Cleanup(e.Close)
	return e
}

// newFolder makes a folder, named without symlinks, that holds the given files.
// Content that starts with "->" makes a symlink, and with "#!" a program.
func newFolder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	for name, content := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, ok := strings.CutPrefix(content, "->"); ok && err == nil {
			err = os.Symlink(target, path)
		} else if strings.HasPrefix(content, "#!") && err == nil {
			err = os.WriteFile(path, []byte(content), 0o755)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// execute runs commands as an action like the given one, and returns what they printed.
func execute(t testing.TB, e *Executor, like action.Action, commands ...action.Command) (*action.Outcome, string) {
	t.Helper()
	like.Commands = commands
	if like.Env == nil {
		like.Env = os.Environ()
	}
	outcome, err := e.Execute(t.Context(), &like)
	if err != nil {
		t.Fatal(err)
	}
	defer outcome.Output.Close()
	text, _ := outcome.Output.Bytes()
	return outcome, string(text)
}

// succeed is execute for commands that must not fail.
func succeed(t testing.TB, e *Executor, like action.Action, commands ...action.Command) (*action.Outcome, string) {
	t.Helper()
	outcome, text := execute(t, e, like, commands...)
	if outcome.ExitCode != 0 {
		t.Fatalf("exit code %d:\n%s", outcome.ExitCode, text)
	}
	return outcome, text
}

// eachWay runs a test on plain actions, and on those of known steps. They go
// through a helper where there is one, and must behave alike.
func eachWay(t *testing.T, test func(t *testing.T, e *Executor, like action.Action)) {
	t.Run("plain", func(t *testing.T) { test(t, newExecutor(t), action.Action{}) })
	t.Run("sealed", func(t *testing.T) { test(t, newExecutor(t), action.Action{Observe: true, Offline: true}) })
}

// eventually waits for a condition. Its limit is only there to end a failing test.
func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
