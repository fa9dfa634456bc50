//go:build unix

package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

func TestHomeIsPrivateAndOutputsFollowTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o002))
	dir := t.TempDir()
	home, output := filepath.Join(dir, "home"), filepath.Join(dir, "output")
	c := Open(home)
	put(t, c, "a", nil, &Result{})
	for _, content := range contents() {
		blob := testtool.Must(c.PutFile(writeFile(t, output, content)))
		for executable, want := range map[bool]fs.FileMode{false: 0o664, true: 0o775} {
			if err := c.Restore(Output{Blob: blob, Path: output, Executable: executable}); err != nil {
				t.Fatal(err)
			}
			if got := testtool.Must(os.Stat(output)).Mode(); got != want {
				t.Errorf("mode is %v, want %v", got, want)
			}
		}
	}
	err := filepath.Walk(home, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
