//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

// TestAsOrdinaryUser runs the scripts on staleness and sealing once more without
// root, since the sandbox then takes another path.
func TestAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Log("TestScripts ran as an ordinary user already")
		return
	}
	t.Parallel()
	const nobody = 65534
	// The repository and the test's own folders may be closed to other users.
	dir, err := os.MkdirTemp("", "saggar-user-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	for _, area := range []string{"stale", "hermetic"} {
		check(t, os.CopyFS(filepath.Join(dir, "testdata", area), os.DirFS(filepath.Join("testdata", area))))
	}
	check(t, os.CopyFS(filepath.Join(dir, "bin"), os.DirFS(bin())))
	program, err := os.ReadFile(os.Args[0])
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "test"), program, 0o755))
	check(t, os.Chown(dir, nobody, nobody))

	child := exec.Command(filepath.Join(dir, "test"), "-test.run=^TestScripts$", "-test.parallel=2")
	child.Dir = dir
	child.Env = []string{
		"PATH=/usr/local/bin:/usr/bin:/bin", "TMPDIR=" + dir, binVariable + "=" + filepath.Join(dir, "bin"),
		testtool.SystemOnly + "=1", "SAGGAR_TEST_STRICT=" + os.Getenv("SAGGAR_TEST_STRICT"),
	}
	child.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
