package remoteexec

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain"
)

// predict lists what the step is likely to touch.
func (x *execution) predict(ctx context.Context, survey driver.Survey) ([]files.Probe, error) {
	s, planned := x.Workers, &x.node.Plans[0]
	key := strings.Join(slices.Concat([]string{x.node.Commands[0].Path, x.node.Dir}, survey.Trial, x.node.Env.All), "\x00")
	trial, _ := s.trials.LoadOrStore(key, sync.OnceValues(func() ([]files.Probe, error) { return x.observeTool(ctx, survey.Trial, survey.TrialFiles) }))
	tried, err := trial.(func() ([]files.Probe, error))()
	s.mu.Lock()
	probes := slices.Concat(tried, s.overlooked[x.node.Calls[0].Tool.Digest])
	s.mu.Unlock()

	add := func(query files.Query, paths ...string) {
		for _, path := range paths {
			probes = append(probes, files.Probe{Path: toolchain.Abs(x.node.Dir, path), Query: query})
		}
	}
	add(files.Content, slices.Concat(survey.Reads, planned.Inputs, []string{x.node.Commands[0].Path})...)
	add(files.Presence, slices.Concat(survey.Folders, planned.SearchDirs, []string{x.node.Dir, x.node.PWD})...)
	for _, output := range planned.Outputs {
		add(files.Presence, toolchain.Folder(toolchain.Abs(x.node.Dir, output.Path)))
	}
	return probes, err
}

// preprocess lists what the step's preprocessor really touches. It is for when a
// survey has fallen short.
func (x *execution) preprocess(ctx context.Context) ([]files.Probe, error) {
	c := &x.node.Calls[0]
	preprocessor, ok := c.Driver().(driver.Preprocessor)
	if !ok {
		return nil, driver.ErrUnsupported
	}
	args, err := preprocessor.Preprocess(ctx, driver.PreprocessRequest{Tool: c.Tool.Tool, Command: x.node.Request(0).Command, Output: driver.Scratch + "/source.i"})
	if err != nil {
		return nil, err
	}
	return x.observeTool(ctx, args, nil)
}

// observeTool runs the step's tool here with other arguments, and returns what it
// found. That serves even if the tool fails.
func (x *execution) observeTool(ctx context.Context, args []string, prepared []driver.File) ([]files.Probe, error) {
	scratch, err := x.node.Planner.NewScratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	planned := plan.Place(driver.Plan{Args: args, Files: prepared}, scratch)
	if err := plan.WriteFiles(planned.Files); err != nil {
		return nil, err
	}
	outcome, err := x.Workers.Processes.Execute(ctx, &action.Action{
		Commands: []action.Command{{Path: x.node.Commands[0].Path, Args: planned.Args, Dir: x.node.Dir}},
		Env:      plan.InScratch(x.node.Env.All, scratch), Observe: true, Offline: true,
	})
	if err != nil {
		return nil, err
	}
	outcome.Output.Close()
	var probes []files.Probe
	for _, access := range outcome.Accesses {
		// The folders above the scratch folder differ from one run to the next.
		if access.Found && access.Use&action.Written == 0 && !files.Within(access.Path, scratch) && !files.Within(scratch, access.Path) {
			probes = append(probes, files.Probe{Path: access.Path, Query: footprint.QueryFor(x.node, access)})
		}
	}
	return probes, nil
}

// remember has later steps of the same tool take these along.
func (w *Workers) remember(n *plan.Node, probes []files.Probe) {
	tool := n.Calls[0].Tool.Digest
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, probe := range probes {
		if !slices.Contains(w.overlooked[tool], probe) {
			w.overlooked[tool] = append(w.overlooked[tool], probe)
		}
	}
}

// missingFrom returns the probes that a tree does not answer.
func missingFrom(n *plan.Node, tree inputTree, probes []files.Probe) []files.Probe {
	set := files.NewSetIn(n.Dir)
	return slices.DeleteFunc(probes, func(probe files.Probe) bool {
		path := set.Add(probe.Path, probe.Query)
		seen, taken := tree[path]
		return taken && seen.Query >= probe.Query && path == filepath.Clean(probe.Path) || isKernels(path)
	})
}
