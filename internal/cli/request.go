package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/graph"
	"github.com/saggar-build/saggar/internal/runner"
	"github.com/saggar-build/saggar/internal/schedule"
)

// request is what the Python package adds to the manifest of a setup script's
// commands. Steps are named by their places in it, since JSON cannot hold every path.
type request struct {
	// Forced steps are out of date, whatever their state says.
	Forced map[graph.StepID]bool `json:"forced"`
	// Asked steps are ones that the stock build would run now. Only tracked inputs
	// that have not changed can spare them.
	Asked map[graph.StepID]bool `json:"asked"`
	// Snapshots asks for the inputs of each step that is up to date in the end.
	Snapshots bool `json:"snapshots"`

	mu       sync.Mutex
	outcomes map[graph.StepID]*stepOutcome
}

// stepOutcome is left out for a step that the build did not finish.
type stepOutcome struct {
	ExitCode int `json:"exit_code"`
	// Output is the Output of its failedStep, if it has one.
	Output   string `json:"output"`
	Snapshot []byte `json:"snapshot"`
}

// readRequest returns nil without a path.
func readRequest(path string) (*request, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := &request{outcomes: map[graph.StepID]*stepOutcome{}}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// apply makes a build follow the request. A script's threads build side by side
// in one folder, so the package locks each manifest's own folder instead.
func (r *request) apply(options *build.Options, session *runner.Session) {
	var folder *requestFolder
	options.Unlocked = true
	options.Open = func(g *graph.Graph) (build.Folder, error) {
		opened, err := session.Open(g)
		if err != nil {
			return nil, err
		}
		folder = &requestFolder{Folder: opened, request: r}
		return folder, nil
	}
	options.Then = func(_ context.Context, g *graph.Graph, _ []graph.FileID) error {
		for id := range graph.StepID(g.NumSteps()) {
			if r.outcomes[id] == nil {
				folder.note(id, &stepOutcome{})
			}
		}
		return nil
	}
}

type requestFolder struct {
	*runner.Folder
	request *request
}

// Stale implements schedule.Tracker.
func (f *requestFolder) Stale(id graph.StepID) string {
	switch reason := f.Folder.Stale(id); {
	case reason != "":
		return reason
	case f.request.Forced[id]:
		return "the build is forced"
	case f.request.Asked[id] && len(f.Inputs(id)) == 0:
		return "the setup script runs it, and what it reads is not tracked"
	}
	return ""
}

// Run implements schedule.Runner.
func (f *requestFolder) Run(ctx context.Context, job *schedule.Job) schedule.Result {
	result := f.Folder.Run(ctx, job)
	if !result.Interrupted {
		f.note(job.Step, &stepOutcome{ExitCode: result.ExitCode, Output: job.Outputs[0]})
	}
	return result
}

func (f *requestFolder) note(id graph.StepID, o *stepOutcome) {
	if f.request.Snapshots && o.ExitCode == 0 {
		o.Snapshot = encodeSnapshot(f.Inputs(id))
	}
	f.request.mu.Lock()
	defer f.request.mu.Unlock()
	f.request.outcomes[id] = o
}
