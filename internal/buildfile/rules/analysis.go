// Package rules gives the targets of a workspace their meaning, as steps of a
// graph. Only the targets that are asked for, and what they need, are looked at.
// Commands are spelled by drivers, so nothing here names a compiler's flag.
package rules

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/buildfile/installed"
	"github.com/saggar-build/saggar/internal/buildfile/label"
	"github.com/saggar-build/saggar/internal/buildfile/workspace"
	"github.com/saggar-build/saggar/internal/graph"
	"github.com/saggar-build/saggar/internal/typo"
)

// BinDir holds a folder of outputs for each package.
const BinDir = workspace.OutputDir + "/bin"

// maxDepth is the longest chain of dependencies.
const maxDepth = 10_000

// Tools chooses the programs that a build uses.
type Tools interface {
	// Choose returns the tool for a role, and the driver that spells its commands.
	Choose(ctx context.Context, role driver.Role) (driver.Tool, driver.Driver, error)
}

// Config is what targets are built with.
type Config struct {
	Mode driver.Mode
	// Defines are the values of --define.
	Defines   map[string]string
	Tools     Tools
	Installed *installed.Finder
}

// Analysis adds the steps of targets to a graph. It is not safe for concurrent
// use.
type Analysis struct {
	Config
	// Graph holds the steps of every target analysed so far.
	Graph *graph.Graph
	// Forwarders maps folders to the headers that must be written in them before
	// the build, by path within the folder.
	Forwarders map[string]map[string]string

	ctx       context.Context
	workspace *workspace.Workspace
	kinds     map[string]kind
	recipes   recipes
	targets   map[label.Label]*target
	// chain is the targets in progress, each needed by the one before.
	chain    []label.Label
	tools    map[driver.Role]*chosenTool
	platform func() platform
}

// New starts an analysis, which lasts no longer than ctx.
func New(ctx context.Context, w *workspace.Workspace, config Config) *Analysis {
	a := &Analysis{
		Config:     config,
		Graph:      graph.New(),
		Forwarders: map[string]map[string]string{},
		ctx:        ctx,
		workspace:  w,
		kinds:      kinds(),
		targets:    map[label.Label]*target{},
		tools:      map[driver.Role]*chosenTool{},
	}
	a.Graph.Recipes = &a.recipes
	a.platform = sync.OnceValue(a.findPlatform)
	return a
}

// file is a source or an output.
type file struct {
	// path is as commands spell it.
	path string
	// label says where the file is, or would be were it a source.
	label     label.Label
	generated bool
}

// target is what a label offers to those that depend on it.
type target struct {
	label label.Label
	kind  string
	// rule is nil for a source file.
	rule *workspace.Target
	pkg  *workspace.Package
	// err is errInProgress until the target has been analysed.
	err error

	// files are what building the target makes.
	files []file
	// moreFiles, if set, adds those of them that dependents seldom need.
	moreFiles func()
	// runtime are the files that it needs beside them when it runs.
	runtime []file

	library   *library
	proto     *protoLibrary
	condition *condition
	// setting is the value of a flag.
	setting *string
	// actual is the target that an alias stands for.
	actual *target
}

var errInProgress = errors.New("in progress")

// Built is what building a target makes.
type Built struct {
	Label label.Label
	Kind  string
	// Outputs are the target's own files, and Runtime those that it needs to run.
	Outputs []string
	Runtime []string
}

// Analyze adds the steps of a target, and of all that it needs.
func (a *Analysis) Analyze(l label.Label) (Built, error) {
	t, err := a.target(l)
	if err != nil {
		return Built{}, err
	}
	files, err := t.allFiles()
	return Built{Label: l, Kind: t.kind, Outputs: paths(files), Runtime: paths(t.resolved().runtime)}, err
}

// resolved follows aliases.
func (t *target) resolved() *target {
	for t.actual != nil {
		t = t.actual
	}
	return t
}

func (t *target) allFiles() ([]file, error) {
	t = t.resolved()
	if more := t.moreFiles; more != nil {
		t.moreFiles = nil
		more()
	}
	return t.files, t.err
}

func paths(files []file) []string {
	list := make([]string, len(files))
	for i, f := range files {
		list[i] = f.path
	}
	return list
}

// target analyses a label, once.
func (a *Analysis) target(l label.Label) (*target, error) {
	t := a.targets[l]
	switch {
	case t != nil && errors.Is(t.err, errInProgress):
		return nil, a.cycle(l)
	case t != nil:
		return t, t.err
	case len(a.chain) >= maxDepth:
		return nil, fmt.Errorf("dependencies are nested deeper than the limit of %d", maxDepth)
	case a.ctx.Err() != nil:
		return nil, a.ctx.Err()
	}
	t = &target{label: l, err: errInProgress}
	a.targets[l], a.chain = t, append(a.chain, l)
	t.err = a.fill(t)
	a.chain = a.chain[:len(a.chain)-1]
	return t, t.err
}

func (a *Analysis) cycle(l label.Label) error {
	var names []string
	for _, link := range a.chain[slices.Index(a.chain, l):] {
		names = append(names, link.String())
	}
	return fmt.Errorf("dependency cycle: %s -> %s", strings.Join(names, " -> "), l)
}

func (a *Analysis) fill(t *target) (err error) {
	if t.pkg, err = a.workspace.Package(t.label); err != nil {
		return err
	}
	switch t.rule = t.pkg.Rule(t.label.Name); {
	case t.rule == nil:
		return fillSource(t)
	case t.rule.Label != t.label:
		maker, err := a.target(t.rule.Label)
		if err == nil {
			t.kind, t.files, t.runtime = "generated file", []file{output(t.label)}, maker.runtime
		}
		return err
	}
	t.kind = t.rule.Kind
	r := &rule{Analysis: a, target: t}
	r.analyze()
	return r.failure
}

func fillSource(t *target) error {
	found, err := t.pkg.HasSource(t.label.Name)
	if err != nil {
		return fmt.Errorf("%s: %w", t.label, err)
	}
	if !found {
		return noSuchTarget(t)
	}
	t.kind = "source file"
	t.files = []file{{path: path.Join(t.pkg.RepositoryDir(), t.label.Path()), label: t.label}}
	return nil
}

func noSuchTarget(t *target) error {
	err := fmt.Errorf("no such target %s: %s declares none, and there is no such file", t.label, t.pkg.File)
	var names []string
	var skipped *workspace.Target
	for _, rule := range t.pkg.Rules {
		names = append(names, rule.Label.Name)
		if rule.Unsupported != nil && (skipped == nil || strings.Contains(t.label.Name, rule.Label.Name)) {
			skipped = rule
		}
	}
	if nearest := typo.Nearest(t.label.Name, names); nearest != "" {
		return fmt.Errorf("%w; did you mean %s?", err, t.label.Sibling(nearest))
	}
	if skipped != nil {
		return fmt.Errorf("%w; it may come from %s, which is %w", err, skipped.Label, skipped.Unsupported)
	}
	return err
}

// output is the file that a step makes under a label.
func output(l label.Label) file {
	return file{path: path.Join(outputRoot(l.Repo), l.Path()), label: l, generated: true}
}

// outputRoot mirrors a repository's root.
func outputRoot(repo string) string {
	if repo == "" {
		return BinDir
	}
	return BinDir + "/external/" + repo
}
