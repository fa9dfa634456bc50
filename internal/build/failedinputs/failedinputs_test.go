package failedinputs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/internal/store/record"
)

func TestInputsKeepsTheSmallestWithinItsBudget(t *testing.T) {
	step, store := &record.Step{ID: "build.1", Dir: t.TempDir()}, cache.Open(t.TempDir())
	for i, size := range []int{300, 100, 200} {
		path := filepath.Join(step.Dir, string(rune('a'+i)))
		if err := os.WriteFile(path, []byte(strings.Repeat("x", size)), 0o600); err != nil {
			t.Fatal(err)
		}
		step.Inputs = append(step.Inputs, files.NewReader(nil).Look(files.Probe{Path: path, Query: files.Content}).Entry)
	}
	if err := Inputs(store, step, nil, 400); err != nil {
		t.Fatal(err)
	}
	for i, want := range []bool{false, true, true} {
		if _, kept := store.Find(step.Inputs[i].Digest); kept != want {
			t.Errorf("%s is kept: %v", step.Inputs[i].Path, kept)
		}
	}

	// What is kept already is not read again.
	if err := os.RemoveAll(step.Dir); err != nil {
		t.Fatal(err)
	}
	step.Inputs = step.Inputs[1:]
	if err := Inputs(store, step, nil, 400); err != nil {
		t.Error(err)
	}
}
