package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func linkedTree(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.MkdirAll(filepath.Join(dir, "a", "b"), 0o755)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "a", "f"), nil, 0o644)
	}
	for link, target := range map[string]string{"deep": "a/b", "a/file": filepath.Join(dir, "a/f"), "loop": "loop", "a/b/up": ".."} {
		if err == nil {
			err = os.Symlink(target, filepath.Join(dir, link))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestSetNotesEachLink(t *testing.T) {
	dir := linkedTree(t)
	set := NewSet()
	set.Add(dir+"/deep/../file", Content)
	want := []Probe{{dir + "/a/b", Presence}, {dir + "/a/f", Content}, {dir + "/a/file", Presence}, {dir + "/deep", Presence}}
	if diff := cmp.Diff(want, set.Probes()); diff != "" {
		t.Error(diff)
	}
}

func TestSetResolvesAsTheSystemDoes(t *testing.T) {
	dir := linkedTree(t)
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SampledFrom([]string{"a", "b", "f", "deep", "file", "loop", "up", "none", ".", ".."})
		path := dir + "/" + strings.Join(rapid.SliceOfN(names, 1, 5).Draw(t, "names"), "/")
		got := NewSet().Add(path, Content)
		if want, err := filepath.EvalSymlinks(path); err == nil && got != want {
			t.Fatalf("%s leads to %s, want %s", path, got, want)
		}
	})
}
