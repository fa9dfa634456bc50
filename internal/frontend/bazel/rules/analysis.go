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
	"github.com/saggar-build/saggar/internal/base/typo"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/frontend/bazel/bazelrc"
	"github.com/saggar-build/saggar/internal/frontend/bazel/installed"
	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
)

const (
	// binDir holds a folder of outputs for each package.
	binDir = workspace.OutputDir + "/bin"
	// execBinDir does so for what is built as a tool of other steps.
	execBinDir = workspace.OutputDir + "/exec/bin"
)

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
	Defines map[string]string
	// RC is the options of the rc files, but for those that the fields above hold.
	RC bazelrc.Options
	// Env is the environment in which compilers are chosen.
	Env []string
	// ForQuery is for tools that look at a graph and do not build it. Wildcards then
	// take in targets tagged manual, faults are skipped, each label is a file of
	// the graph, and commands are whole however long.
	ForQuery bool
	// NoCommands is for a load whose graph is not wanted. It evaluates the same files.
	NoCommands bool
	Tools      Tools
	Installed  *installed.Finder
}

// Analysis adds the steps of targets to a graph. It is not safe for concurrent
// use.
type Analysis struct {
	*Result
	configuration
	ctx       context.Context
	workspace *workspace.Workspace
	kinds     map[string]kind
	targets   map[label.Label]*target
	// exec analyses the tools that steps run. It shares the Result.
	exec     *Analysis
	tools    map[driver.Role]*chosenTool
	platform func() platform
	// checkCompiler says why Bazel would not take the compiler that was found.
	checkCompiler func() error
}

// Result is what the targets that have been analysed so far come to.
type Result struct {
	Graph *graph.Graph
	// Links maps folders to the links that must be made in them before the build,
	// by path within the folder.
	Links map[string]map[string]Link
	// Owners gives the rule of each output that other steps could come upon. It
	// includes those that a rule makes only when something asks for them.
	Owners map[string]*workspace.Target

	recipes recipes
	// chain is the targets in progress, each needed by the one before.
	chain []label.Label
	// views maps each folder of generated headers to what stands for its files.
	views       map[string][]string
	listings    map[string][]string
	hasSymlinks func() bool
	// latest is the whole usage that was gathered last.
	latest struct {
		top   *library
		usage usage
	}
}

// New starts an analysis, which lasts no longer than ctx.
func New(ctx context.Context, w *workspace.Workspace, config Config) (*Analysis, error) {
	a := &Analysis{
		Result: &Result{
			Graph:       graph.New(),
			Links:       map[string]map[string]Link{},
			Owners:      map[string]*workspace.Target{},
			views:       map[string][]string{},
			listings:    map[string][]string{},
			hasSymlinks: sync.OnceValue(func() bool { return allowsSymlinks(w.Root) }),
		},
		ctx:       ctx,
		workspace: w,
		kinds:     kinds(),
		targets:   map[label.Label]*target{},
		tools:     map[driver.Role]*chosenTool{},
		exec:      &Analysis{},
	}
	a.Graph.Recipes = &a.recipes
	a.platform = sync.OnceValue(a.findPlatform)
	*a.exec = *a
	a.checkCompiler, a.exec.checkCompiler = sync.OnceValue(a.findOtherCompiler), sync.OnceValue(a.exec.findOtherCompiler)
	a.exec.targets = map[label.Label]*target{}
	if err := a.configure(config, false); err != nil {
		return nil, err
	}
	return a, a.exec.configure(config, true)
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
	// members are the targets whose files are a filegroup's.
	members []*target
	// runtime stands for the files that it needs beside them when it runs.
	runtime []string

	library   *library
	proto     *protoLibrary
	condition *condition
	// setting is the value of a flag.
	setting *string
	// providers are what a defined rule's implementation returned.
	providers workspace.Providers
	// actual is the target that an alias stands for, and aliases are the labels
	// of those that stand for this one.
	actual  *target
	aliases []string
}

var errInProgress = errors.New("in progress")

// Built is what building a target makes.
type Built struct {
	Label label.Label
	Kind  string
	// Outputs are the target's own files.
	Outputs []string
	// Needs stands for what is built with them: the files that it needs to run,
	// and the libraries that a library depends on.
	Needs []string
	// IsProduct is set if it is a library or makes a file, as a platform or a group
	// of sources does not.
	IsProduct bool
}

// Analyze adds the steps of a target, and of all that it needs.
func (a *Analysis) Analyze(l label.Label) (Built, error) {
	t, err := a.target(l)
	if err != nil {
		return Built{}, err
	}
	built, actual := Built{Label: l, Kind: t.kind}, t.resolved()
	if built.Needs = actual.runtime; actual.library != nil {
		built.Needs = slices.Concat(built.Needs, actual.library.built)
	}
	files, err := t.allFiles()
	built.Outputs, built.IsProduct = paths(files), actual.library != nil || len(built.Needs) > 0 || len(onlyGenerated(files)) > 0
	return built, err
}

// Analyzed reports whether Owners lists all that a rule now makes in the tree of
// outputs that holds a path.
func (a *Analysis) Analyzed(l label.Label, output string) bool {
	if label.Within(output, execBinDir) {
		a = a.exec
	}
	t := a.targets[l]
	return t != nil && t.err == nil
}

// IsOutput reports whether a path is that of the generated file with a label.
func (a *Analysis) IsOutput(l label.Label, path string) bool {
	return path == a.outputOf(l).path || path == a.exec.outputOf(l).path
}

// resolved follows aliases.
func (t *target) resolved() *target {
	for t.actual != nil {
		t = t.actual
	}
	return t
}

func (t *target) allFiles() ([]file, error) {
	var lists [][]file
	for t := range preorder(t, func(t *target) []*target { return t.resolved().members }) {
		t = t.resolved()
		if more := t.moreFiles; more != nil {
			t.moreFiles = nil
			more()
		}
		if t.err != nil {
			return nil, t.err
		}
		lists = append(lists, t.files)
	}
	return union(lists...), nil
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
			t.kind, t.files, t.runtime = "generated file", []file{a.outputOf(t.label)}, maker.runtime
		}
		return err
	}
	t.kind = t.rule.Kind
	r := &rule{Analysis: a, target: t}
	a.workspace.Step(t.rule.Stack)
	r.analyze()
	r.finishRuntime()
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
		if rule.Unsupported != nil && (skipped == nil || isNamedAfter(t.label.Name, rule.Label.Name)) {
			skipped = rule
		}
	}
	switch nearest := typo.Nearest(t.label.Name, names); {
	case t.pkg.IsBuiltin() && (nearest == "" || t.label.Repo != "platforms"):
		return workspace.Unsupported(fmt.Errorf("not supported: %s, which the built-in @%s lacks", t.label, t.label.Repo))
	case skipped != nil && isNamedAfter(t.label.Name, skipped.Label.Name):
		return fmt.Errorf("%w; it may come from %s, which is %w", err, skipped.Label, skipped.Unsupported)
	case nearest != "":
		return fmt.Errorf("%w; did you mean %s?", err, t.label.Sibling(nearest))
	case skipped != nil:
		// This is more likely a missing file, so the error is the files' own.
		return fmt.Errorf("%w; it may come from %s, which is %s", err, skipped.Label, skipped.Unsupported.Error())
	}
	return err
}

// isNamedAfter reports whether a name is like those that macros give to their
// further targets. That of a source or a header is not.
func isNamedAfter(name, macro string) bool {
	_, isSource := language(file{path: name})
	extra, found := strings.CutPrefix(strings.TrimLeft(name, "_"), strings.TrimLeft(macro, "_"))
	return found && strings.IndexAny(extra+"_", "_-.") == 0 && !isSource && !strings.HasPrefix(path.Ext(name), ".h")
}

// outputOf is the file that a step makes under a label.
func (a *Analysis) outputOf(l label.Label) file {
	return file{path: path.Join(a.outputRoot(l.Repo), l.Path()), label: l, generated: true}
}

// outputRoot mirrors a repository's root.
func (a *Analysis) outputRoot(repo string) string {
	if repo == "" {
		return a.binDir
	}
	return a.binDir + "/external/" + repo
}
