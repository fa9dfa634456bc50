package record

import (
	"bytes"
	"slices"
	"testing"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

func TestExport(t *testing.T) {
	home := t.TempDir()
	first := Begin(home, Build{Args: []string{"saggar", "run", "later-secret"}})
	second := Begin(home, Build{ID: first.ID()})
	for _, w := range []*Writer{first, second} {
		if _, err := w.Add(&Step{Outputs: []string{"a.o"}, Command: "cc -DX=later-secret", Output: []byte("printed"), Result: Ran}); err != nil {
			t.Fatal(err)
		}
		if err := w.Close(0); err != nil {
			t.Fatal(err)
		}
	}
	r, err := Open(home, first.ID())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("API_TOKEN", "later-secret")
	var file bytes.Buffer
	if err := r.Export(&file); err != nil {
		t.Fatal(err)
	}
	data := file.Bytes()
	if bytes.Contains(data, []byte("later-secret")) || bytes.Contains(data, []byte("printed")) {
		t.Errorf("the export holds a secret, or output: %q", data)
	}
	back, err := parseExport(data)
	if err != nil {
		t.Fatal(err)
	}
	steps := slices.Collect(back.Steps(Full))
	if len(steps) != 2 || steps[1].ID != r.ID+".1.1" || steps[1].Command != "cc -DX={masked:API_TOKEN}" || back.Counts.Ran != 2 || !back.Finished {
		t.Errorf("read back %+v with %+v", back.Build, steps)
	}
	for spoiled := range testtool.Damaged(data) {
		if _, err := parseExport(spoiled); err == nil {
			t.Errorf("a damaged export was read: %q", spoiled)
		}
	}
}
