// Package bazel is the front end for Bazel's BUILD files. It turns the
// targets that some patterns name into a graph, whose build folder is the root
// of the workspace.
//
// Package label reads names, workspace evaluates files into targets, rules turns
// targets into steps, bazelrc reads options, and installed finds Python, CUDA and
// protobuf.
package bazel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
	"github.com/saggar-build/saggar/internal/frontend/bazel/rules"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
)

// Request says what to load.
type Request struct {
	workspace.Options
	rules.Config
	// Dir is the folder that Patterns were typed in: slash-separated, and relative
	// to Root.
	Dir string
	// Patterns name the targets. None means all in and below Dir.
	Patterns []string
	// Python is the interpreter that was asked for, if any.
	Python string
	// DryRun leaves the output folder as it is.
	DryRun bool
}

// Result is the targets that were asked for.
type Result struct {
	// Graph has the targets' files as its defaults.
	Graph   *graph.Graph
	Targets []rules.Built
	// LeftOut is the rest of what wildcards name.
	LeftOut []Omission
}

// requested is the default file of a graph to build. An empty list of defaults
// would mean everything.
const requested = workspace.OutputDir + "/requested"

// Load reads as much of a workspace as the patterns need.
func Load(ctx context.Context, req Request) (*Result, error) {
	w := workspace.Open(ctx, req.Options)
	defer w.Close()
	l := &loader{Request: req, workspace: w}
	var err error
	if l.analysis, err = rules.New(ctx, w, req.Config); err == nil {
		err = l.load(ctx)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return &l.result, err
}

type loader struct {
	Request
	workspace *workspace.Workspace
	analysis  *rules.Analysis
	result    Result
	// stepsAfter is the size of the graph after each of result.Targets.
	stepsAfter []graph.StepID
	// firstUnsupported is why the first target that Saggar cannot build was left out.
	firstUnsupported error
}

// wanted is a target that a pattern named.
type wanted struct {
	label    label.Label
	wildcard bool
}

func (l *loader) load(ctx context.Context) error {
	targets, err := l.match()
	if err != nil {
		return err
	}
	for _, t := range targets {
		built, err := l.analysis.Analyze(t.label)
		switch {
		case err == nil:
			l.result.Targets = append(l.result.Targets, built)
			l.stepsAfter = append(l.stepsAfter, graph.StepID(l.analysis.Graph.NumSteps()))
		case !t.wildcard:
			return err
		case !l.leaveOut(t.label.String(), err):
			return fmt.Errorf("%w\n  a wildcard asked for %s; to leave it out, tag it \"manual\" or end the command with -- -%[2]s", err, t.label)
		}
	}
	if err := l.checkSomethingIsLeft(); err != nil {
		return err
	}
	l.result.Graph = l.analysis.Graph
	l.result.Graph.StateDir = workspace.OutputDir
	finish := l.setDefaults
	if l.ForQuery {
		finish = l.nameTargets
	}
	if err := finish(); err != nil {
		return err
	}
	if !l.ForQuery {
		if err := l.removeLeftovers(ctx); err != nil {
			return err
		}
	}
	if l.DryRun {
		return nil
	}
	return writeLinks(l.Root, l.analysis.Links)
}

// match lists the targets of the patterns, each once.
func (l *loader) match() ([]wanted, error) {
	texts := l.Patterns
	if len(texts) == 0 || strings.HasPrefix(texts[0], "-") {
		texts = append([]string{"..."}, texts...)
	}
	patterns := make([]label.Pattern, len(texts))
	for i, text := range texts {
		var err error
		if patterns[i], err = l.workspace.ParsePattern(text, l.Dir); err != nil {
			return nil, err
		}
	}
	var targets []wanted
	index := map[label.Label]int{}
	for i, pattern := range patterns {
		if pattern.Negative {
			continue
		}
		excluded := func(target label.Label) bool {
			return slices.ContainsFunc(patterns[i+1:], func(p label.Pattern) bool { return p.Negative && p.Matches(target) })
		}
		labels, err := l.expand(pattern, excluded)
		if err != nil {
			return nil, err
		}
		for _, target := range slices.DeleteFunc(labels, excluded) {
			if _, ok := index[target]; !ok {
				index[target], targets = len(targets), append(targets, wanted{target, true})
			}
			if pattern.Name != "" {
				targets[index[target]].wildcard = false
			}
		}
	}
	return targets, nil
}

func (l *loader) expand(pattern label.Pattern, excluded func(label.Label) bool) ([]label.Label, error) {
	if pattern.Name != "" {
		return []label.Label{pattern.Label}, nil
	}
	packages, err := l.workspace.Packages(pattern)
	var labels []label.Label
	// A package that is left out whole is not read, so it may be broken.
	for _, name := range slices.DeleteFunc(packages, excluded) {
		pkg, err := l.workspace.Package(name)
		if err != nil {
			if pattern.Recursive && l.leaveOut(name.Sibling("all").String(), err) {
				continue
			}
			return nil, err
		}
		for _, call := range pkg.Unknown {
			l.leaveOut("what "+call.Stack.String()+" declares", call)
		}
		for _, rule := range pkg.Rules {
			if tags, _ := rule.Attrs["tags"].([]string); l.ForQuery || l.wantsTags(tags) {
				labels = append(labels, rule.Label)
			}
		}
	}
	return labels, err
}

// wantsTags reports whether a wildcard takes in a target with some tags.
func (l *loader) wantsTags(tags []string) bool {
	filters, _ := l.RC.Last("build_tag_filters")
	required, found := false, false
	for filter := range strings.FieldsFuncSeq(filters.Value+",-manual", func(c rune) bool { return c == ',' }) {
		tag, excluded := strings.CutPrefix(filter, "-")
		has := slices.Contains(tags, strings.TrimPrefix(tag, "+"))
		if excluded && has {
			return false
		}
		required, found = required || !excluded, found || has
	}
	return found || !required
}

// setDefaults makes the graph build the targets, and nothing else.
func (l *loader) setDefaults() error {
	var all []string
	for _, t := range l.result.Targets {
		all = append(append(all, t.Outputs...), t.Needs...)
	}
	return l.addDefault("phony", requested, all)
}

// nameTargets makes each label a root of the graph. A step that nothing needs,
// such as the archive of a library's dependency, goes under the first target
// that led to it, so that the labels are the only roots.
func (l *loader) nameTargets() error {
	g := l.analysis.Graph
	loose := g.Roots()
	for i, t := range l.result.Targets {
		files := slices.Concat(t.Outputs, t.Needs)
		for ; len(loose) > 0 && g.Producer(loose[0]) < l.stepsAfter[i]; loose = loose[1:] {
			if path := g.Path(loose[0]); !slices.Contains(files, path) {
				files = append(files, path)
			}
		}
		if err := l.addDefault(t.Kind, t.Label.String(), files); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) addDefault(kind, name string, files []string) error {
	g := l.analysis.Graph
	g.Defaults = append(g.Defaults, g.Intern(name))
	return l.analysis.Group(kind, name, files)
}
