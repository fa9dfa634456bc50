package archive_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/toolchain/archive"
)

// ar writes a name of 15 bytes up to the end of its field.
var names = []string{"a.o", "fifteen_bytes.o", "a name that is too long for a header.o"}

// pack runs an archiver in dir, where each of the names is a file that holds it.
func pack(t *testing.T, dir, tool string, args ...string) {
	t.Helper()
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(name), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command(testtool.Need(t, tool), args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func list(data []byte) (found []string, err error) {
	for member, err := range archive.Members(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))) {
		if err != nil {
			return found, err
		}
		if !member.Index && member.Content != nil {
			content, _ := io.ReadAll(member.Content)
			found = append(found, member.Name, string(content))
		}
	}
	return found, nil
}

func TestMembersOfEachDialect(t *testing.T) {
	var want []string
	for _, name := range names {
		want = append(want, name, name)
	}
	for _, line := range []string{"ar rc", "llvm-ar-16 --format=bsd rcS"} {
		dir, words := t.TempDir(), strings.Fields(line)
		pack(t, dir, words[0], slices.Concat(words[1:], []string{"lib.a"}, names)...)
		data, _ := os.ReadFile(filepath.Join(dir, "lib.a"))
		if got, err := list(data); err != nil || !slices.Equal(got, want) || !archive.Is(bytes.NewReader(data)) {
			t.Errorf("%s: got %q, %v", line, got, err)
		}
		if got, err := archive.ThinMembers(filepath.Join(dir, "lib.a")); got != nil || err != nil {
			t.Errorf("%s: taken for a thin archive of %q, %v", line, got, err)
		}
		if _, err := list(data[:len(data)-2]); err == nil {
			t.Errorf("%s: a cut archive passed for whole", line)
		}
		for spoiled := range testtool.Damaged(data) {
			_, _ = list(spoiled) // must end, and not panic
		}
	}
}

func TestThinMembers(t *testing.T) {
	dir := t.TempDir()
	pack(t, dir, "ar", "rc", "inner.a", names[0])
	want := append(slices.Clone(names), "inner.a")
	pack(t, dir, "ar", append([]string{"rcT", "thin.a"}, want...)...)
	if got, err := archive.ThinMembers(filepath.Join(dir, "thin.a")); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
