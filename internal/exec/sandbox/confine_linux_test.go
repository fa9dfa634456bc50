package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/internal/exec/action"
)

func newConfiner(t testing.TB) *Executor {
	e := newExecutor(t)
	need(t, e.Features().Confine)
	return e
}

// confined is an action that may read and write the files that are named, with
// spaces between them.
func confined(t testing.TB, dir, readable, outputs string) action.Action {
	absolute := func(names string) (paths []string) {
		for name := range strings.FieldsSeq(names) {
			paths = append(paths, dir+"/"+name)
		}
		return paths
	}
	a, scratch := observed, t.TempDir()
	a.Env = []string{"PATH=/usr/bin:/bin", "TMPDIR=" + scratch}
	a.Confine = &action.Confinement{Readable: absolute(readable), Outputs: absolute(outputs), Scratch: scratch}
	return a
}

// contents is the opposite of newFolder.
func contents(dir string) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if name := strings.TrimPrefix(path, dir+"/"); entry.Type() == fs.ModeSymlink {
			files[name] = "->" + must(os.Readlink(path))
		} else if !entry.IsDir() {
			files[name] = string(must(os.ReadFile(path)))
		}
		return nil
	})
	return files
}

// violations lists those of an outcome, with "+" before a write.
func violations(outcome *action.Outcome, dir string) string {
	var names []string
	for _, violation := range outcome.Violations {
		name := strings.TrimPrefix(violation.Path, dir+"/")
		if violation.Write {
			name = "+" + name
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestConfinement(t *testing.T) {
	type files = map[string]string
	e := newConfiner(t)
	for name, c := range map[string]struct {
		files             files
		readable, outputs string
		line              string
		// changes are the real files that differ afterwards; "gone" removes one.
		changes            files
		prints, violations string
	}{
		"hidden files look absent": {
			files: files{"in": "a", "secret": "b", "lib/x": "c", "other/y": "d"}, readable: "in lib never",
			line:   "ls; cat in lib/x; cat secret ./lib/../other/y never 2>&1 | grep -c 'No such file'",
			prints: "in\nlib\nac3\n", violations: "other/y secret",
		},
		"only outputs are delivered": {
			files: files{"hidden": "kept"}, outputs: "out",
			line:    "echo a >out; echo b >stray; echo c >hidden; echo d >$TMPDIR/free; echo e >/dev/null",
			changes: files{"out": "a\n"}, violations: "+hidden +stray",
		},
		"inputs cannot be changed": {
			files: files{"in": "a", "lib/x": "b"}, readable: "in lib", outputs: "out",
			line:       "exec 2>/dev/null; echo c >>in; rm -f in lib/x; echo d >lib/new; chmod 0 lib/x; cat in lib/x",
			prints:     "ab",
			violations: "+in +lib/new +lib/x",
		},
		"a temporary is renamed to the output": {
			files: files{"obj/out": "stale"}, outputs: "obj/out",
			line:    "[ ! -e obj/out ] && echo new >obj/out.tmp && mv obj/out.tmp obj/out",
			changes: files{"obj/out": "new\n"},
		},
		"outputs lie in a readable folder": {
			files: files{"x": "a", "b/y": "b", "b/c/z": "c", "b/c/link": "->z", "b/c/out": "old", "b/c/d/w": "d"}, readable: ".", outputs: "b/c/out top",
			line:    "cat x b/y b/c/link b/c/out b/c/d/w >b/c/t && mv b/c/t b/c/out && cp x top",
			changes: files{"b/c/out": "abcoldd", "top": "a"},
		},
		"a readable output is updated, or removed": {
			files: files{"lib.a": "one ", "old": "x", "unseen": "y"}, readable: "lib.a old", outputs: "lib.a old unseen",
			line:    "printf two >>lib.a; rm old",
			changes: files{"lib.a": "one two", "old": "gone"},
		},
		"outputs are links, folders, and in new folders": {
			files: files{"so": "->so.0", "so.0": "kept"}, outputs: "so tree new/deep/out",
			line:    "ln -s so.1 so && mkdir -p tree/sub new/deep && echo a >tree/sub/x && echo b >new/deep/out",
			changes: files{"so": "->so.1", "tree/sub/x": "a\n", "new/deep/out": "b\n"},
		},
		"declared paths pass through symlinks": {
			files:    files{"real/deep/a": "a", "real/b": "b", "real/c": "hidden", "via": "->real/deep", "alias": "->via/a", "up/x": "", "loop": "->loop"},
			readable: "alias via/../b up/../real/b loop", outputs: "via/out",
			line:    "cat alias via/../b up/../real/b >via/out; ! cat real/c 2>/dev/null",
			changes: files{"real/deep/out": "abb"}, violations: "real/c",
		},
		"symlinks lead out of a readable folder": {
			files:    files{"inc/a.h": "->../src/a.h", "inc/sub": "->../far", "src/a.h": "a", "src/b.h": "hidden", "far/c.h": "c"},
			readable: "inc",
			line:     "cat inc/a.h inc/sub/c.h; ! cat src/b.h 2>/dev/null",
			prints:   "ac", violations: "src/b.h",
		},
		"an undeclared symlink is named itself": {
			files: files{"real/a": "a", "via": "->real"}, readable: "real/a",
			line: "! cat via/a 2>/dev/null", violations: "via/a",
		},
		"the system works": {
			line: "echo a | cat /dev/stdin; cd /proc/self; cat /etc/passwd status >/dev/null; cd /tmp; rm $(mktemp -p /tmp) $(mktemp -p /dev/shm)", prints: "a\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newFolder(t, c.files)
			want := contents(dir)
			for name, content := range c.changes {
				if want[name] = content; content == "gone" {
					delete(want, name)
				}
			}
			outcome, text := succeed(t, e, confined(t, dir, c.readable, c.outputs), Shell(c.line, dir))
			if got := violations(outcome, dir); text != c.prints || got != c.violations || !outcome.Observed {
				t.Errorf("printed %q, want %q\nviolations %q, want %q\nobserved: %v", text, c.prints, got, c.violations, outcome.Observed)
			}
			if diff := cmp.Diff(want, contents(dir)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestConfinedOutputsKeepModeAndTime(t *testing.T) {
	dir := newFolder(t, map[string]string{"same": "a"})
	then := time.Unix(1e9, 123)
	if err := os.Chtimes(dir+"/same", then, then); err != nil {
		t.Fatal(err)
	}
	succeed(t, newConfiner(t), confined(t, dir, "same", "same tool"), Shell(": >tool; chmod 750 tool", dir))
	if got := must(os.Stat(dir + "/same")).ModTime(); !got.Equal(then) {
		t.Errorf("the untouched output is from %v", got)
	}
	if got := must(os.Stat(dir + "/tool")).Mode(); got != 0o750 {
		t.Errorf("the new one has mode %v", got)
	}
}

func TestProjectWithinASystemFolderIsHiddenToo(t *testing.T) {
	if unix.Access("/dev/shm", unix.W_OK) != nil {
		t.Skip("/dev/shm is not writable")
	}
	dir := must(os.MkdirTemp("/dev/shm", "saggar-test-"))
	defer os.RemoveAll(dir)
	e := newConfiner(t)
	succeed(t, e, action.Action{}, Shell("echo a >in; echo b >hidden; ln -s hidden link; echo old >unseen", dir))
	outcome, text := succeed(t, e, confined(t, dir, "in", "out unseen"), Shell("cat link hidden in 2>/dev/null | tee out", dir))
	if got := contents(dir); text != "a\n" || got["out"] != text || got["unseen"] != "old\n" || violations(outcome, dir) != "hidden link" {
		t.Errorf("printed %q, left %v, violations %q", text, got, violations(outcome, dir))
	}
}

func TestEmptyPathDoesNotGrantTheRoot(t *testing.T) {
	a := action.Action{Commands: []action.Command{Shell(":", "/")}, Confine: &action.Confinement{Readable: []string{""}}}
	if _, err := newConfiner(t).Execute(t.Context(), &a); err == nil || !strings.Contains(err.Error(), "absolute") {
		t.Errorf("got %v", err)
	}
}

func TestConfinedCompilerSkipsAHiddenHeader(t *testing.T) {
	dir := newFolder(t, map[string]string{
		"src/a.c": "#include <stdio.h>\n#include \"n.h\"\nint main() { printf(N); }", "src/n.h": `#define N "hidden"`, "inc/n.h": `#define N "declared"`,
	})
	e, a := newConfiner(t), confined(t, dir, "src/a.c inc", "a")
	gcc := testtool.Need(t, "gcc")
	a.Confine.Readable = append(a.Confine.Readable, filepath.Dir(filepath.Dir(gcc)))
	outcome, _ := succeed(t, e, a, Shell("cd src && "+gcc+" -I../inc a.c -o ../a", dir))
	if got := touched(t, outcome, dir); got["src/n.h"] != "r?" || got["src/../inc/n.h"] != "r" || violations(outcome, dir) != "src/n.h" {
		t.Errorf("accesses %v, violations %s", got, violations(outcome, dir))
	}
	if _, text := succeed(t, e, action.Action{}, Shell("./a", dir)); text != "declared" {
		t.Errorf("the program prints %q", text)
	}
}

// manyInputs is an action that counts 5,000 files, all but one of a folder's.
func manyInputs(t testing.TB) (action.Action, action.Command) {
	files, names := map[string]string{"0/hidden": ""}, []string{}
	for i := range 5000 {
		names = append(names, fmt.Sprintf("%d/%d.h", i%50, i))
		files[names[i]] = ""
	}
	dir := newFolder(t, files)
	return confined(t, dir, strings.Join(names, " "), ""), Shell("set -- */*; echo $#", dir)
}

func TestThousandsOfReadableFiles(t *testing.T) {
	like, count := manyInputs(t)
	if _, text := succeed(t, newConfiner(t), like, count); text != "5000\n" {
		t.Errorf("got %s", text)
	}
}

func BenchmarkThousandsOfReadableFiles(b *testing.B) {
	e := newConfiner(b)
	like, count := manyInputs(b)
	for b.Loop() {
		succeed(b, e, like, count)
	}
}
