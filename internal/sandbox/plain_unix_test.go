//go:build unix

package sandbox

import (
	"os"
	"testing"

	"github.com/saggar-build/saggar/internal/action"
)

func TestOutputAndExitCode(t *testing.T) {
	e := New()
	defer e.Close()
	outcome, err := e.Execute(t.Context(), &action.Action{Env: os.Environ(), Commands: []action.Command{Shell("echo a; echo b >&2; exit 3", "/")}})
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := outcome.Output.Bytes(); string(text) != "a\nb\n" || outcome.ExitCode != 3 {
		t.Errorf("got %q, exit code %d", text, outcome.ExitCode)
	}
}
