package cache

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/testtool"
)

func key(name string) digest.Digest { return digest.Of([]byte(name)) }

func writeFile(t testing.TB, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func put(t testing.TB, c *Cache, name string, probes []files.Probe, result *Result) {
	t.Helper()
	if err := c.Put(ActionKey(key(name)), probes, ResultKey(key(name)), result); err != nil {
		t.Fatal(err)
	}
}

// contents has one blob for each way of copying.
func contents() [][]byte {
	return [][]byte{{}, []byte("small"), bytes.Repeat([]byte("large"), smallBlob/4)}
}

func TestLookingCreatesNothing(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	for _, c := range []*Cache{Open(home), Open("")} {
		_, hit := c.Result(ResultKey{})
		_, remembered := c.Memo(key("a"))
		_, err := c.Bytes(blobOf([]byte("a")))
		c.Sweep()
		if hit || remembered || !errors.Is(err, ErrMissing) || slices.Collect(c.ProbeSets(ActionKey{})) != nil {
			t.Errorf("hit %v, remembered %v, error %v", hit, remembered, err)
		}
	}
	if _, err := os.Stat(home); err == nil {
		t.Error("the home was made")
	}
}

func TestUnusableHomeIsAnError(t *testing.T) {
	dir := t.TempDir()
	for _, content := range contents() {
		source := writeFile(t, filepath.Join(dir, "file"), content)
		if _, err := Open("").PutFile(source); !errors.Is(err, disk.ErrNoHome) {
			t.Errorf("without a home: %v", err)
		}
		if _, err := Open(source).PutFile(source); err == nil {
			t.Error("a file served as a home")
		}
	}
}

func TestEntriesComeBack(t *testing.T) {
	c := Open(t.TempDir())
	text := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]byte("a/\xe9\x00"))), func(b []byte) string { return string(b) })
	probe := rapid.Custom(func(t *rapid.T) files.Probe {
		return files.Probe{Path: text.Draw(t, "path"), Query: files.Query(rapid.IntRange(0, 2).Draw(t, "query"))}
	})
	rapid.Check(t, func(r *rapid.T) {
		probes := rapid.SliceOf(probe).Draw(r, "probes")
		want := rapid.Make[Result]().Draw(r, "result")
		want.Outputs = append(want.Outputs, Output{Path: text.Draw(r, "output")})
		want.Printed = append(want.Printed, 0xff)
		put(t, c, "a", probes, &want)
		if got, _ := c.Result(ResultKey(key("a"))); !cmp.Equal(got, &want) {
			r.Fatal(cmp.Diff(&want, got))
		}
		if sets := slices.Collect(c.ProbeSets(ActionKey(key("a")))); len(sets) == 0 || !slices.Equal(sets[0], probes) {
			r.Fatalf("got %v", sets)
		}
	})
}

func TestProbeSetsAreNewestFirstDistinctAndBounded(t *testing.T) {
	c := Open(t.TempDir())
	order := func(stored string) string {
		for _, name := range stored {
			put(t, c, "a", []files.Probe{{Path: string(name)}}, &Result{})
		}
		var got strings.Builder
		for set := range c.ProbeSets(ActionKey(key("a"))) {
			got.WriteString(set[0].Path)
		}
		return got.String()
	}
	if got := order("abcbb"); got != "bca" {
		t.Errorf("got %s", got)
	}
	if got := order("defghijklmnopq"); got != "qponmlkjihgfedbc" {
		t.Errorf("got %s", got)
	}
}

func TestRestoredFileIsItsOwn(t *testing.T) {
	c, dir := Open(t.TempDir()), t.TempDir()
	for _, content := range contents() {
		source := writeFile(t, filepath.Join(dir, "source"), content)
		blob := testtool.Must(c.PutFile(source))
		before := c.Growth()
		if again := testtool.Must(c.PutFile(source)); again != blob || blob != blobOf(content) || c.Growth() != before {
			t.Errorf("stored %v, then %v, growing from %v to %v", blob, again, before, c.Growth())
		}
		writeFile(t, source, []byte("edited after it was stored"))
		output := filepath.Join(dir, "new", "output")
		for range 2 {
			if err := c.Restore(Output{Blob: blob, Path: output}); err != nil || !bytes.Equal(testtool.Must(os.ReadFile(output)), content) {
				t.Fatalf("%d bytes did not come back: %v", len(content), err)
			}
			writeFile(t, output, []byte("stripped in place"))
		}
		if err := c.Restore(Output{Blob: blob, Path: dir}); err == nil {
			t.Error("a folder was replaced")
		}
	}
	if left := testtool.Must(os.ReadDir(c.TempDir())); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}
}

func TestDamagedBlobIsDroppedAndLeavesTheOutput(t *testing.T) {
	c, dir := Open(t.TempDir()), t.TempDir()
	output := writeFile(t, filepath.Join(dir, "output"), []byte("old"))
	for _, content := range contents() {
		blob := testtool.Must(c.PutBytes(content))
		for spoiled := range testtool.Damaged(content) {
			path := writeFile(t, c.path(blob.Digest, blobKind), spoiled)
			if err := c.Restore(Output{Blob: blob, Path: output}); !errors.Is(err, ErrMissing) {
				t.Fatalf("restoring %d damaged bytes: %v", len(spoiled), err)
			}
			if _, err := os.Stat(path); err == nil || string(testtool.Must(os.ReadFile(output))) != "old" || len(testtool.Must(os.ReadDir(dir))) != 1 {
				t.Fatal("the blob stayed, or the output's folder changed")
			}
		}
	}
}

func TestDamagedEntryMissesAndIsReplaced(t *testing.T) {
	c := Open(t.TempDir())
	store := func(name string) {
		put(t, c, name, []files.Probe{{Path: name}}, &Result{Printed: []byte(name)})
		if err := c.PutMemo(key(name), []byte(name)); err != nil {
			t.Fatal(err)
		}
	}
	store("a")
	store("b")
	for k, found := range map[kind]func() bool{
		resultKind: func() bool { _, ok := c.Result(ResultKey(key("a"))); return ok },
		memoKind:   func() bool { memo, ok := c.Memo(key("a")); return ok && string(memo) == "a" },
		probesKind: func() bool { return slices.Collect(c.ProbeSets(ActionKey(key("a")))) != nil },
	} {
		path := c.path(key("a"), k)
		anothers := testtool.Must(os.ReadFile(c.path(key("b"), k)))
		for _, spoiled := range append(slices.Collect(testtool.Damaged(testtool.Must(os.ReadFile(path)))), anothers) {
			if writeFile(t, path, spoiled); found() {
				t.Fatalf("%c: %q passed", k, spoiled)
			}
		}
		if store("a"); !found() {
			t.Errorf("%c: storing again did not mend it", k)
		}
	}
}

func TestVerifyRemovesOnlyTheDamaged(t *testing.T) {
	c := Open(t.TempDir())
	put(t, c, "a", nil, &Result{})
	testtool.Must(c.PutBytes([]byte("sound")))
	want := []string{
		writeFile(t, c.path(testtool.Must(c.PutBytes([]byte("blob"))).Digest, blobKind), []byte("glob")),
		writeFile(t, c.path(key("a"), resultKind), nil),
	}
	slices.Sort(want)
	if checked, removed, err := c.Verify(); checked != 4 || !slices.Equal(removed, want) || err != nil {
		t.Errorf("got %d, %v, %v", checked, removed, err)
	}
	if checked, removed, err := c.Verify(); checked != 2 || removed != nil || err != nil {
		t.Errorf("again: got %d, %v, %v", checked, removed, err)
	}
}

func TestSweepSparesFilesBeingWritten(t *testing.T) {
	c := Open(t.TempDir())
	testtool.Must(c.PutBytes(nil))
	fresh, old, future := disk.TempPath(c.TempDir()), disk.TempPath(c.TempDir()), disk.TempPath(c.TempDir())
	for path, age := range map[string]time.Duration{fresh: 0, old: 2 * abandonedAfter, future: -2 * abandonedAfter} {
		if err := os.Chtimes(writeFile(t, path, nil), time.Time{}, time.Now().Add(-age)); err != nil {
			t.Fatal(err)
		}
	}
	c.Sweep()
	if left := testtool.Must(os.ReadDir(c.TempDir())); len(left) != 1 || left[0].Name() != filepath.Base(fresh) {
		t.Errorf("left %v", left)
	}
}

// A build may be about to move a file into one.
func TestSweepSparesEmptyFolders(t *testing.T) {
	c := Open(t.TempDir())
	path := testtool.Must(c.Locate(testtool.Must(c.PutBytes([]byte("evicted")))))
	testtool.Must(0, os.Remove(path))
	c.Sweep()
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		t.Error(err)
	}
}

// compileProbes is the shape of a compile: each header is missed in some folders first.
func compileProbes(headers, misses int) []files.Probe {
	var probes []files.Probe
	for dir := range misses + 1 {
		for i := range headers {
			probes = append(probes, files.Probe{Path: fmt.Sprintf("/home/user/venv/lib/python3/site-packages/include%d/ATen/ops/%x_native.h", dir, key(fmt.Sprint(i)).String()[:6])})
		}
	}
	slices.SortFunc(probes, func(a, b files.Probe) int { return strings.Compare(a.Path, b.Path) })
	return probes
}

func BenchmarkTorchProbeSet(b *testing.B) {
	c := Open(b.TempDir())
	put(b, c, "a", compileProbes(5000, 6), &Result{})
	for b.Loop() {
		_ = slices.Collect(c.ProbeSets(ActionKey(key("a"))))
	}
}

// BenchmarkSmallMiss looks up and stores a compile with an object and a depfile.
func BenchmarkSmallMiss(b *testing.B) {
	c, dir, probes := Open(b.TempDir()), b.TempDir(), compileProbes(60, 3)
	n := 0
	for b.Loop() {
		b.StopTimer()
		n++
		name := fmt.Sprint(n)
		object := writeFile(b, filepath.Join(dir, name+".o"), bytes.Repeat([]byte(name+"o"), 500))
		depfile := writeFile(b, filepath.Join(dir, name+".d"), bytes.Repeat([]byte(name+"d"), 500))
		b.StartTimer()
		_ = slices.Collect(c.ProbeSets(ActionKey(key(name))))
		put(b, c, name, probes, &Result{Outputs: []Output{{Blob: testtool.Must(c.PutFile(object))}, {Blob: testtool.Must(c.PutFile(depfile))}}})
	}
}

// BenchmarkSmallHit is the first use in a build, which also marks the files as used.
func BenchmarkSmallHit(b *testing.B) {
	home, dir := b.TempDir(), b.TempDir()
	c := Open(home)
	put(b, c, "a", compileProbes(60, 3), &Result{Outputs: []Output{
		{Path: ".o", Blob: testtool.Must(c.PutBytes(make([]byte, 3000)))}, {Path: ".d", Blob: testtool.Must(c.PutBytes(make([]byte, 2000)))},
	}})
	n := 0
	for b.Loop() {
		n++
		c := Open(home)
		_ = slices.Collect(c.ProbeSets(ActionKey(key("a"))))
		result, _ := c.Result(ResultKey(key("a")))
		for _, output := range result.Outputs {
			if err := c.Restore(Output{Blob: output.Blob, Path: filepath.Join(dir, fmt.Sprint(n, output.Path))}); err != nil {
				b.Fatal(err)
			}
		}
	}
}
