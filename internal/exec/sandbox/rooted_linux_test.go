package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain"
)

const rootedScript = `#!/bin/sh -e
read -r text < /link; echo "$text"
read -r text < ../../../work/../data; echo "$text"
cd -P /way; pwd -P
test -e /etc/passwd || echo hidden
test /proc/self/exe -ef /bin/sh && echo itself
echo made > made; /bin/sh -c 'read -r text < /proc/self/cwd/made; echo "$0 $text"' child
exit 3
`

func TestARootedCommandSeesOnlyItsRoot(t *testing.T) {
	root := filepath.Join(t.TempDir(), "root")
	var err error
	put := func(path string, content []byte) {
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(root+path), 0o755), os.WriteFile(root+path, content, 0o755))
	}
	shell, _ := os.Open("/bin/sh")
	defer shell.Close()
	head := make([]byte, 256)
	_, _ = shell.Read(head)
	interpreter, err := loader(shell, head)
	for _, path := range append(toolchain.LoadedLibraries(nil, "/bin/sh", nil, nil), "/bin/sh", cmp.Or(interpreter, "/bin/sh")) {
		content, failure := os.ReadFile(path)
		err = cmp.Or(err, failure)
		put(path, content)
	}
	put("/work/script", []byte(rootedScript))
	put("/data", []byte("inside\n"))
	if err = cmp.Or(err, os.Symlink("/data", root+"/link"), os.Symlink("/work", root+"/way")); err != nil {
		t.Fatal(err)
	}
	outcome, err := ExecuteRooted(root, &action.Action{Commands: []action.Command{{Path: "/work/script", Args: []string{"script"}, Dir: "/work"}}})
	if err != nil {
		t.Fatal(err)
	}
	printed, _ := outcome.Output.Bytes()
	if want := "inside\ninside\n/work\nhidden\nitself\nchild made\n"; string(printed) != want || outcome.ExitCode != 3 || !outcome.Observed {
		t.Errorf("it printed %q, and ended with %+v", printed, outcome.ExitCode)
	}
	for _, want := range []action.Access{
		{Path: "/link", Use: action.Read, Found: true}, {Path: "/etc/passwd", Use: action.Looked}, {Path: "/work/made", Use: action.Read | action.Written},
	} {
		if !slices.Contains(outcome.Accesses, want) {
			t.Errorf("%+v is not among %+v", want, outcome.Accesses)
		}
	}
}
