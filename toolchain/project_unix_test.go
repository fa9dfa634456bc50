//go:build unix

package toolchain

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestAnotherUsersFileIsIgnored(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	const other = 4242
	for name, c := range map[string]struct {
		mode                    fs.FileMode
		folderOwner, buildOwner int
		found                   bool
	}{
		"a folder like /tmp":                  {fs.ModeSticky | 0o777, 0, 0, false},
		"a stranger's folder like /tmp":       {fs.ModeSticky | 0o777, other, 0, false},
		"a folder that anyone can write":      {0o777, 0, 0, false},
		"a checkout mounted in a container":   {0o755, other, 0, true},
		"a team's checkout":                   {0o775, 0, 0, true},
		"the build folder's owner, with sudo": {fs.ModeSticky | 0o777, 0, other, true},
	} {
		top := t.TempDir()
		build, file := filepath.Join(top, "build"), filepath.Join(top, LockName)
		if err := cmp.Or(os.Mkdir(build, 0o755), os.WriteFile(file, []byte("damaged"), 0o644), os.Chown(file, other, -1),
			os.Chown(build, c.buildOwner, -1), os.Chown(top, c.folderOwner, -1), os.Chmod(top, c.mode)); err != nil {
			t.Fatal(err)
		}
		path, untrusted := FindProjectFile(build, LockName)
		if _, err := FindLock(build); (path == file) != c.found || (len(untrusted) == 0) != c.found || (err != nil) != c.found {
			t.Errorf("%s: found %q, passed over %q, and read it with %v", name, path, untrusted, err)
		}
	}
}
