// Package testtool is what tests share. It spoils stored files, and finds outside
// tools: first in the virtual environment that `make test` installs, then among
// the servers that .ci/run does, then on PATH.
//
// A missing tool skips its test, and is named in the file that
// SAGGAR_TEST_SKIPS names. With SAGGAR_TEST_STRICT set, it fails the test.
package testtool

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// T is the part of a test that Need uses.
type T interface {
	Name() string
	Skip(args ...any)
	Fatal(args ...any)
}

// SystemOnly is a variable that makes Find pass over the virtual environment,
// for a user who may not be able to run its interpreter.
const SystemOnly = "SAGGAR_TEST_SYSTEM_TOOLS"

// Root is the top of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../../..")
}

// Find returns the path of a program. An absolute name is any file that must
// exist, such as a library from a system package.
func Find(name string) (string, bool) {
	if filepath.IsAbs(name) {
		_, err := os.Stat(name)
		return name, err == nil
	}
	for _, folder := range []string{"venv/bin", "venv/lib/python*/site-packages/nvidia/cu*/bin", "servers/bin"} {
		if found, _ := filepath.Glob(filepath.Join(Root(), ".tools", folder, name)); len(found) > 0 && os.Getenv(SystemOnly) == "" {
			return found[0], true
		}
	}
	path, err := exec.LookPath(name)
	return path, err == nil
}

// Need is Find for a tool that the test cannot do without.
func Need(t T, name string) string {
	path, ok := Find(name)
	if !ok {
		Missing(t, name)
	}
	return path
}

// Missing ends a test for want of something.
func Missing(t T, what string) {
	message := fmt.Sprintf("%s needs %s", t.Name(), what)
	if os.Getenv("SAGGAR_TEST_STRICT") != "" {
		t.Fatal(message)
	}
	if list, err := os.OpenFile(os.Getenv("SAGGAR_TEST_SKIPS"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644); err == nil {
		_, _ = fmt.Fprintln(list, message)
		_ = list.Close()
	}
	t.Skip(message)
}
