package known

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/toolchain"
)

// surveys is what a build has learnt of the files that its tools need.
type surveys struct {
	// trials holds, for each trial command, a function that gives what it touched.
	trials sync.Map

	mu sync.Mutex
	// overlooked holds, for each tool, what its steps needed and no survey found.
	overlooked map[digest.Digest][]files.Probe
}

// foresee lists what the step is likely to touch.
func (w *work) foresee(ctx context.Context, survey driver.Survey) ([]files.Probe, error) {
	s, plan := &w.engine.surveys, &w.plans[0]
	key := strings.Join(slices.Concat([]string{w.commands[0].Path, w.dir}, survey.Trial, w.env.all), "\x00")
	trial, _ := s.trials.LoadOrStore(key, sync.OnceValues(func() ([]files.Probe, error) { return w.rehearse(ctx, survey.Trial, survey.TrialFiles) }))
	tried, err := trial.(func() ([]files.Probe, error))()
	s.mu.Lock()
	probes := slices.Concat(tried, s.overlooked[w.calls[0].tool.Digest])
	s.mu.Unlock()

	add := func(query files.Query, paths ...string) {
		for _, path := range paths {
			probes = append(probes, files.Probe{Path: toolchain.Abs(w.dir, path), Query: query})
		}
	}
	add(files.Content, slices.Concat(survey.Reads, plan.Inputs, []string{w.commands[0].Path})...)
	add(files.Presence, slices.Concat(survey.Folders, plan.SearchDirs, []string{w.dir, w.pwd})...)
	for _, output := range plan.Outputs {
		add(files.Presence, toolchain.Folder(toolchain.Abs(w.dir, output.Path)))
	}
	return probes, err
}

// preprocess lists what the step's preprocessor really touches. It is for when a
// survey has fallen short.
func (w *work) preprocess(ctx context.Context) ([]files.Probe, error) {
	c := &w.calls[0]
	d, _ := c.tool.Open()
	preprocessor, ok := d.(driver.Preprocessor)
	if !ok {
		return nil, driver.ErrUnsupported
	}
	args, err := preprocessor.Preprocess(ctx, driver.PreprocessRequest{Tool: c.tool.Tool, Command: w.request(c).Command, Output: driver.Scratch + "/source.i"})
	if err != nil {
		return nil, err
	}
	return w.rehearse(ctx, args, nil)
}

// rehearse runs the step's tool here with other arguments, and returns what it
// found. That serves even if the tool fails.
func (w *work) rehearse(ctx context.Context, args []string, prepared []driver.File) ([]files.Probe, error) {
	scratch, err := w.engine.NewScratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	plan := planInScratch(driver.Plan{Args: args, Files: prepared}, scratch)
	for _, file := range plan.Files {
		if err := os.WriteFile(file.Path, file.Content, 0o600); err != nil {
			return nil, err
		}
	}
	outcome, err := w.engine.Executor.Execute(ctx, &action.Action{
		Commands: []action.Command{{Path: w.commands[0].Path, Args: plan.Args, Dir: w.dir}},
		Env:      inScratch(w.env.all, scratch), Observe: true, Offline: true,
	})
	if err != nil {
		return nil, err
	}
	outcome.Output.Close()
	var probes []files.Probe
	for _, access := range outcome.Accesses {
		// The folders above the scratch folder differ from one run to the next.
		if access.Found && access.Use&action.Written == 0 && !files.Within(access.Path, scratch) && !files.Within(scratch, access.Path) {
			probes = append(probes, files.Probe{Path: access.Path, Query: w.queryFor(access)})
		}
	}
	return probes, nil
}

// remember has later steps of the same tool take these along.
func (w *work) remember(probes []files.Probe) {
	s, tool := &w.engine.surveys, w.calls[0].tool.Digest
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.overlooked == nil {
		s.overlooked = map[digest.Digest][]files.Probe{}
	}
	for _, probe := range probes {
		if !slices.Contains(s.overlooked[tool], probe) {
			s.overlooked[tool] = append(s.overlooked[tool], probe)
		}
	}
}

// beyond returns the probes that a cargo does not answer.
func (w *work) beyond(c cargo, probes []files.Probe) []files.Probe {
	set := files.NewSetIn(w.dir)
	return slices.DeleteFunc(probes, func(probe files.Probe) bool {
		path := set.Add(probe.Path, probe.Query)
		seen, taken := c[path]
		return taken && seen.Query >= probe.Query && path == filepath.Clean(probe.Path) || isKernels(path)
	})
}
