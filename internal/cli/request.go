package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/runner"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/store/record"
	"github.com/saggar-build/saggar/toolchain"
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
	// Printed asks for what each step prints.
	Printed bool `json:"printed"`

	mu       sync.Mutex
	outcomes map[graph.StepID]*stepOutcome
	// failed has the inputs of each step that failed, by its first output.
	failed map[string][]files.Entry
}

// stepOutcome is left out for a step that the build did not finish.
type stepOutcome struct {
	ExitCode int `json:"exit_code"`
	// Output is the Output of its failedStep, if it has one.
	Output   string `json:"output"`
	Printed  []byte `json:"printed"`
	Snapshot []byte `json:"snapshot"`
	// Read are the earlier steps of this build that write a file which it read or looked for.
	Read []graph.StepID `json:"read"`

	ran bool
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
	r := &request{outcomes: map[graph.StepID]*stepOutcome{}, failed: map[string][]files.Entry{}}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// apply makes a build follow the request. A script's threads build side by side
// in one folder, so the package locks each manifest's own folder instead.
func (r *request) apply(options *build.Options, session *runner.Session) {
	options.Unlocked = true
	collect := session.Failed
	session.Failed = func(settings config.Settings, step *record.Step) {
		r.mu.Lock()
		r.failed[step.Outputs[0]] = step.Inputs
		r.mu.Unlock()
		collect(settings, step)
	}
	options.Open = func(g *graph.Graph) (build.Folder, error) {
		opened, err := session.Open(g)
		if err != nil {
			return nil, err
		}
		return &requestFolder{Folder: opened, graph: g, request: r}, nil
	}
	options.Then = func(_ context.Context, g *graph.Graph, _ []graph.FileID) error {
		for id := range graph.StepID(g.NumSteps()) {
			if r.outcomes[id] == nil {
				r.outcomes[id] = &stepOutcome{}
			}
		}
		return nil
	}
}

type requestFolder struct {
	*runner.Folder
	graph   *graph.Graph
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
		o := &stepOutcome{ExitCode: result.ExitCode, Output: job.Outputs[0], ran: true}
		if f.request.Printed {
			printed, _ := result.Output.Bytes()
			o.Printed = bytes.Clone(printed)
		}
		f.request.mu.Lock()
		defer f.request.mu.Unlock()
		f.request.outcomes[job.Step] = o
	}
	return result
}

// Close completes the outcomes from the folder's state.
func (f *requestFolder) Close() {
	defer f.Folder.Close()
	writers := map[string]graph.StepID{}
	for id := range graph.StepID(f.graph.NumSteps()) {
		o := f.request.outcomes[id]
		if o != nil {
			inputs := f.request.failed[o.Output]
			if o.ExitCode == 0 && (f.request.Snapshots || len(writers) > 0) {
				inputs = f.Inputs(id)
			}
			if o.ExitCode == 0 && f.request.Snapshots {
				o.Snapshot = encodeSnapshot(inputs, f.IsUnsettled(id))
			}
			for _, input := range inputs {
				if writer, ok := writers[input.Path]; ok {
					o.Read = append(o.Read, writer)
				}
			}
		}
		// A step that the build did not come to may have its outputs yet to write.
		if o == nil || o.ran {
			declared := files.NewSetIn(f.Dir()).Locate(toolchain.Abs(f.Dir(), f.graph.FirstOutput(id)))
			for _, path := range append(f.Products(id), declared) {
				writers[path] = id
			}
		}
	}
}
