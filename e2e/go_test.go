package e2e

import (
	"os"
	"os/exec"

	"github.com/rogpeppe/go-internal/testscript"
)

// go ARGS… runs the go command with the test's own environment, and so with its
// module and build caches, which a script's private home lacks.
func goCommand(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		ts.Fatalf("go %v: %v\n%s", args, err, output)
	}
}
