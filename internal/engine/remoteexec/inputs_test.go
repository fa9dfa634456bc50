package remoteexec

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/exec/remote/worker"
)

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
	n := &plan.Node{Step: &plan.Step{Planner: &plan.Planner{Reader: files.NewReader(nil)}, Dir: dir, Calls: make([]plan.Call, 1)}}
	tree := readTree(n, []files.Probe{{Path: at("sent"), Query: files.Content}, {Path: at("present")}, {Path: at("nowhere")}})
	if inputs := tree.addTo(new(worker.Job), false); len(inputs) != 2 || inputs[0].Size != 0 || inputs[1].Size != 4 {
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
		if lacking := lacks(n, tree, []action.Access{seen.Access}); slices.Contains(lacking, seen.Path) == seen.enough {
			t.Errorf("%+v: it lacks %v", seen, lacking)
		}
	}
}
