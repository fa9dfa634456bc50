package actiongraph

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/localexec"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/engine/resultcache"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
)

var errNotCached = errors.New("it is not cached")

// part is the solve.Action for one command of a graph.
type part struct {
	driver.GraphAction
	// lookUpOnly makes a miss an error.
	lookUpOnly bool

	x *execution
	// contents are the digests of its inputs in the shared folder.
	contents []string
	node     *plan.Node
	entry    *resultcache.Entry
	run      *footprint.Run
	result   result
	// askedShared is set once the shared cache has been asked.
	askedShared bool
}

func (x *execution) solve(ctx context.Context, solver *solve.Solver, p *part) (result, error) {
	p.x, solver.Reports = x, nil
	err := p.hashInputs()
	if err == nil {
		err = solver.Solve(ctx, p)
	}
	if err == nil && p.run != nil && p.run.Signal != "" {
		// The tool has its own way to report that.
		err = fmt.Errorf("%s ended by %s", p.GraphAction.Name, p.run.Signal)
	}
	if err == nil && p.Internal && p.result.exitCode != 0 {
		err = fmt.Errorf("%s failed", p.GraphAction.Name)
	}
	if printed, whole := p.result.output.Bytes(); err == nil && p.Unexpected != "" && (!whole || bytes.Contains(printed, []byte(p.Unexpected))) {
		err = fmt.Errorf("%s printed %s", p.GraphAction.Name, p.Unexpected)
	}
	p.result.reports = solver.Reports
	return p.result, err
}

func (p *part) hashInputs() error {
	for _, path := range p.Inputs {
		if !p.Cached || len(p.KeyedBy) > 0 && !slices.Contains(p.KeyedBy, path) {
			continue
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if slices.Contains(p.x.writers[path].Outputs, driver.Output{Path: path, Listing: true}) {
			content = bytes.ReplaceAll(content, []byte(p.x.shared), []byte(driver.Scratch))
		}
		p.contents = append(p.contents, path+" "+digest.Of(content).String())
	}
	return nil
}

func (p *part) Name() string { return p.GraphAction.Name }

func (p *part) Key(context.Context) (key digest.Digest, err error) {
	if p.node, err = p.x.node.Split(p.GraphAction, p.x.shared, p.contents); err != nil || !p.Cached {
		return key, err
	}
	p.entry = p.x.Results.Intermediates().Open(p.node, p.x.Secrets)
	return digest.Digest(p.entry.Key), nil
}

func (p *part) LookUp(ctx context.Context) (bool, error) {
	hit, _ := p.entry.Restore(ctx)
	if hit == nil && !p.askedShared && !p.x.private.Load() && p.entry.MayFetch() {
		if p.askedShared = true; p.entry.Fetch(ctx) {
			hit, _ = p.entry.Restore(ctx)
		}
	}
	if hit == nil {
		return false, nil
	}
	p.result.output.Close()
	p.result = result{output: hit.Printed, peakMemory: hit.PeakMemory}
	for _, input := range hit.Inputs {
		use := [...]action.Use{files.Presence: action.Looked, files.Content: action.Read, files.Names: action.Listed}[input.Query]
		if input.Kind == files.Symlink {
			use = action.Looked
		}
		p.result.accesses = append(p.result.accesses, action.Access{Path: input.Path, Use: use, Found: input.Kind != files.Absent})
	}
	return true, nil
}

// StopsWaiting at once, since builds agree on who runs the whole step.
func (*part) StopsWaiting(time.Duration) bool { return true }

func (p *part) Prepare(context.Context, bool) (solve.Next, error) {
	if p.lookUpOnly {
		return solve.Admit, errNotCached
	}
	return solve.Admit, nil
}

func (p *part) Request(context.Context) solve.Request {
	return solve.Request{Name: p.node.Name, Rule: p.node.Invocation.Rule, PartOf: p.x.node.Name, Estimate: p.Memory}
}

func (p *part) Execute(ctx context.Context, grant *solve.Grant) (solve.Outcome, error) {
	p.node.ClearOutputs()
	run, err := localexec.Executor{Processes: p.x.Processes}.Run(ctx, p.node, grant)
	if err != nil {
		return solve.Outcome{}, err
	}
	p.result.output.Close()
	run.Accesses = slices.DeleteFunc(run.Accesses, func(access action.Access) bool { return files.Within(access.Path, run.Scratch) })
	p.run, p.result = run, result{exitCode: run.ExitCode, output: run.Output, peakMemory: run.PeakMemory, accesses: run.Accesses, inodes: run.Inodes}
	// The files in the shared folder are in the first key.
	run.Scratch = p.x.shared
	failed := run.ExitCode != 0
	if !failed && !run.Observed {
		return solve.Outcome{}, plan.ErrUnobserved
	}
	return solve.Outcome{Failed: failed, Killed: failed && run.Killed, CPU: run.CPU, PeakMemory: run.PeakMemory}, p.checkSharedFiles()
}

// checkSharedFiles holds the driver to its word: the order of actions, and their
// keys, are right only if they pass no file that they have not declared.
func (p *part) checkSharedFiles() error {
	for _, access := range p.run.Accesses {
		path, writes := filepath.Clean(access.Path), access.Use&action.Written != 0
		switch {
		case !files.Within(path, p.x.shared), access.Use == action.Looked, p.node.Output(path) != nil, !writes && slices.Contains(p.Inputs, path):
		case p.x.writers[path] != nil, access.Found && !writes:
			return fmt.Errorf("%s used %s, which it did not declare", p.GraphAction.Name, path)
		}
	}
	return nil
}

func (p *part) Store(context.Context) error {
	x, run := p.x, p.run
	if !x.Entry.MayBeSent(p.projectReads()) {
		x.private.Store(true)
	}
	if !p.Cached || x.private.Load() {
		return nil
	}
	if p.IgnoresClock {
		run.Uncacheable = ""
	}
	seen := x.Tracker.Gather(p.node, run)
	if slices.ContainsFunc(seen.Products, func(product files.FileState) bool { return p.node.Output(product.Path) == nil }) {
		return nil
	}
	p.entry.Save(run, &seen, time.Since(run.Started), func() relocate.Mapping {
		bound := x.Tracker.BoundRoots(p.node, run, &seen)
		for _, output := range p.Outputs {
			if output.Listing {
				// It is no depfile, so nothing says how it spells the project's folders.
				bound = bound.Union(x.node.Mapping.HeldBy(output.Path))
			}
		}
		return bound
	})
	return nil
}

// projectReads are the files through which a secret can have reached the action.
func (p *part) projectReads() (reads []files.FileState) {
	set := files.NewSetIn(p.node.Dir)
	for _, access := range p.run.Accesses {
		if access.Found && access.Use&action.Read != 0 && !p.run.Ignores(access.Path) && !files.IsPythonPackage(access.Path) && !files.IsSystem(filepath.Clean(access.Path)) {
			set.Add(access.Path, files.Content)
		}
	}
	return p.node.Planner.Reader.Answer(set)
}
