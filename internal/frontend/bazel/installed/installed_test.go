package installed

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
)

func touch(t *testing.T, root string, names ...string) {
	t.Helper()
	for _, name := range names {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestToolkitLayouts(t *testing.T) {
	for layout, dirs := range map[string][2]string{
		"installer": {"include", "lib64"},
		"wheel":     {"include", "lib"},
		"conda":     {"targets/x86_64-linux/include", "targets/x86_64-linux/lib"},
	} {
		root, err := filepath.EvalSymlinks(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		include, lib := filepath.Join(root, dirs[0]), filepath.Join(root, dirs[1])
		touch(t, root, "bin/nvcc", "include/unrelated.h")
		touch(t, include, "cuda_runtime.h")
		touch(t, lib, "libcudart_static.a", "libcublas.so.13", "libcublasLt.so.13")
		f := Finder{CUDACompiler: func(context.Context) (string, error) { return filepath.Join(root, "bin", "nvcc"), nil }}
		for name, want := range map[string]Library{
			"cuda_headers": {IncludeDirs: []string{include}},
			"cuda_runtime": {Libraries: []string{filepath.Join(lib, "libcudart_static.a")}, LibraryNames: []string{"rt", "pthread", "dl"}},
			"cuda:cublas":  {Libraries: []string{filepath.Join(lib, "libcublas.so.13")}, RunPaths: []string{lib}},
		} {
			if got, err := f.Find(t.Context(), name); err != nil || !cmp.Equal(got, want) {
				t.Errorf("%s, %s: %v\n%s", layout, name, err, cmp.Diff(want, got))
			}
		}
		if _, err := f.Find(t.Context(), "cuda:cufft"); err == nil || !strings.Contains(err.Error(), "has no libcufft.so") {
			t.Errorf("%s: a missing library gave %v", layout, err)
		}
	}
}

type memory map[digest.Digest][]byte

func (m memory) Memo(key digest.Digest) ([]byte, bool) { return m[key], m[key] != nil }

func (m memory) PutMemo(key digest.Digest, data []byte) error {
	m[key] = data
	return nil
}

func TestAnAnswerHoldsUntilItsFilesChangeOrItIsDamaged(t *testing.T) {
	kept := memory{}
	f := Finder{Dir: t.TempDir(), Memo: kept}
	asked := 0
	expect := func(why string, want int) {
		t.Helper()
		var answer string
		err := f.recall([]string{"key"}, func() ([]byte, []string, error) {
			asked++
			return []byte(`"yes"`), []string{"file"}, nil
		}, &answer)
		if err != nil || answer != "yes" || asked != want {
			t.Fatalf("%s: got %q, %v after %d probes, want %d", why, answer, err, asked, want)
		}
	}
	expect("first", 1)
	expect("again", 1)
	for key := range kept {
		kept[key] = kept[key][:len(kept[key])/2]
	}
	expect("torn", 2)
	touch(t, f.Dir, "file")
	// An answer is kept only once no edit could hide in the clock's granularity.
	for !files.Stat(filepath.Join(f.Dir, "file")).SettledBy(time.Now()) {
		time.Sleep(10 * time.Millisecond)
	}
	expect("appeared", 3)
	expect("again", 3)
}
