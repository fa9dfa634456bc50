package toolchain_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/saggar-build/saggar/toolchain"
)

func TestAMissingFolderStandsForItsCandidates(t *testing.T) {
	root := t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	if err := os.Mkdir(at("build"), 0o755); err != nil {
		t.Fatal(err)
	}
	lookups := toolchain.NewLookups(at("build"))
	for _, name := range []string{"a.h", "gone/a.h", "gone/deep/b.h", "build/later/a.h"} {
		lookups.Depend(at(name))
	}
	for i := range 1000 {
		lookups.Depend(at("build/many/" + strconv.Itoa(i)))
	}
	want := []string{at("a.h"), at("build/later/a.h"), at("build/many"), at("gone")}
	if got := lookups.Absent(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if lookups.IsFile(at("build")) {
		t.Error("a folder counts as a file")
	}
}
