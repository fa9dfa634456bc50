package known

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/cache"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/remote/worker"
)

func TestASharedResultMayWriteOnlyTheStepsOutputs(t *testing.T) {
	w := &work{outputs: []driver.Output{{Path: "/build/a.o"}, {Path: "/build/a.d", Optional: true}}}
	for _, c := range []struct {
		paths []string
		fits  bool
	}{
		{[]string{"/build/a.o"}, true}, {[]string{"/build/a.o", "/build/a.d"}, true},
		{[]string{"/build/a.d"}, false}, {[]string{"/build/a.o", "/build/b.o"}, false}, {[]string{"/build/a.o", "/build/a.o/../../b"}, false},
	} {
		var result cache.Result
		for _, path := range c.paths {
			result.Outputs = append(result.Outputs, cache.Output{Path: path})
		}
		if err := w.fits(&result); (err == nil) != c.fits {
			t.Errorf("%v: %v", c.paths, err)
		}
	}
}

func TestAWorkerMustHaveSeenWhatIsHere(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	at := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"sent", "present", "unsent"} {
		if err := os.WriteFile(at(name), []byte(name), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	w := &work{Step: &Step{engine: &Engine{Reader: files.NewReader(nil)}, dir: dir, calls: make([]call, 1)}}
	c := w.load([]files.Probe{{Path: at("sent"), Query: files.Content}, {Path: at("present")}, {Path: at("nowhere")}})
	if inputs := c.stow(new(worker.Job), false); len(inputs) != 2 || inputs[0].Size != 0 || inputs[1].Size != 4 {
		t.Errorf("the inputs are %+v", inputs)
	}
	for _, seen := range []struct {
		action.Access
		enough bool
	}{
		{action.Access{Path: at("sent"), Use: action.Read, Found: true}, true},
		{action.Access{Path: at("present"), Use: action.Looked, Found: true}, true},
		{action.Access{Path: at("nowhere"), Use: action.Read}, true},
		{action.Access{Path: dir, Use: action.Read, Found: true}, true},
		{action.Access{Path: at("present"), Use: action.Read, Found: true}, false},
		{action.Access{Path: at("unsent"), Use: action.Looked}, false},
		{action.Access{Path: dir, Use: action.Listed, Found: true}, false},
	} {
		if lacking := w.lacks(c, []action.Access{seen.Access}); slices.Contains(lacking, seen.Path) == seen.enough {
			t.Errorf("%+v: it lacks %v", seen, lacking)
		}
	}
}
