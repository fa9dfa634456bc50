package toolchain_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/toolchain"
)

func TestSharedLibrariesFollowTheLoader(t *testing.T) {
	compiler := testtool.Need(t, "gcc")
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	if err := os.WriteFile(dir+"/a.c", []byte("int main(void) {}"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(dir+"/other", 0o755); err != nil {
		t.Fatal(err)
	}
	for _, flags := range []string{"-shared -o libinner.so", "-shared -o other/libouter.so", "-shared -o libouter.so -linner", "-o tool -louter"} {
		args := append([]string{compiler, "a.c", "-L.", "-Wl,--no-as-needed,--enable-new-dtags,-rpath,$ORIGIN"}, strings.Fields(flags)...)
		if output, err := toolchain.Probe(t.Context(), dir, os.Environ(), args...); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	for variable, want := range map[string][]string{
		"":                                  {dir + "/libinner.so", dir + "/libouter.so"},
		"LD_LIBRARY_PATH=" + dir + "/other": {dir + "/other/libouter.so"},
	} {
		if got := toolchain.SharedLibraries([]string{variable}, dir+"/tool", dir+"/a.c"); !slices.Equal(got, want) {
			t.Errorf("with %q: got %q, want %q", variable, got, want)
		}
	}
	if toolchain.IsScript(dir+"/tool") || !toolchain.IsScript(dir+"/a.c") {
		t.Error("a binary is not told from text")
	}
}
