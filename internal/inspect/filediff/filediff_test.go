package filediff

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

func TestText(t *testing.T) {
	long := strings.Repeat("x", 500)
	for _, c := range []struct {
		a, b string
		want Difference
	}{
		{"one\r\ntwo\r\n", "one\r\n2\r\n", Difference{Summary: "lines differ", Lines: []string{"@@ -1,2 +1,2 @@", " one", "-two", "+2"}}},
		{"a\nb\n", "b\na\n", Difference{Summary: "the same lines come in another order", Lines: []string{"@@ -1,2 +1,2 @@", "-a", " b", "+a"}}},
		{long + "1\n", long + "2\n", Difference{Summary: "lines differ", Lines: []string{
			"@@ -1,1 +1,1 @@", "-..." + long[:context] + "1", "+..." + long[:context] + "2",
		}}},
	} {
		if diff := cmp.Diff(c.want, Bytes([]byte(c.a), []byte(c.b))); diff != "" {
			t.Errorf("%.20q against %.20q:\n%s", c.a, c.b, diff)
		}
	}
}

func TestManyLinesShowBothSides(t *testing.T) {
	var a, b []byte
	for i := range 1000 {
		a, b = fmt.Appendf(a, "a%d\n", i), fmt.Appendf(b, "b%d\n", i)
	}
	d := Bytes(a, b)
	if !d.Cut || len(d.Lines) > maxItems || !slices.Contains(d.Lines, "-a0") || !slices.Contains(d.Lines, "+b0") {
		t.Errorf("got %+v", d)
	}
}

func archiveWith(t *testing.T, text string) []byte {
	dir := t.TempDir()
	source := `namespace app { extern const char who[] = "` + text + `"; int same() { return 1; } }`
	for _, args := range [][]string{{"c++", "-c", "-xc++", "-", "-o", "a_rather_long_name.o"}, {"ar", "rcD", "lib.a", "a_rather_long_name.o"}} {
		cmd := exec.Command(testtool.Need(t, args[0]), args[1:]...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(source)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
	}
	content, err := os.ReadFile(filepath.Join(dir, "lib.a"))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestArchive(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the names of the sections are ELF's")
	}
	a, b := archiveWith(t, "first"), archiveWith(t, "other")
	got := Bytes(a, b)
	want := Difference{
		Summary: got.Summary, Sections: []string{"a_rather_long_name.o: .rodata"}, Symbols: []string{"app::who"}, Lines: []string{"-first", "+other"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for spoiled := range testtool.Damaged(a) {
		if Bytes(a, spoiled).Summary == "" {
			t.Error("a damaged archive has no summary")
		}
	}
}
