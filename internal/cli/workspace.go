package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/runner"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/engine/registry"
	"github.com/saggar-build/saggar/internal/frontend/bazel"
	"github.com/saggar-build/saggar/internal/frontend/bazel/bazelrc"
	"github.com/saggar-build/saggar/internal/frontend/bazel/installed"
	"github.com/saggar-build/saggar/internal/frontend/bazel/precheck"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/toolchain"
)

// workspaceFlags are the flags that apply to BUILD files.
type workspaceFlags struct {
	mode, python       string
	defines, overrides []string
	configs, rcFiles   []string
}

func (f *workspaceFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.mode, "compilation-mode", "c", "", "BUILD files: compile in `MODE` fastbuild (default), opt or dbg")
	flags.StringArrayVar(&f.defines, "define", nil, "BUILD files: set `NAME=VALUE` for select and Make variables")
	flags.StringVar(&f.python, "python", "", "BUILD files: build extensions for the interpreter `PROGRAM`")
	flags.StringArrayVar(&f.overrides, "override-repository", nil, "BUILD files: take a repository from disk, as `NAME=DIR`")
	flags.StringArrayVar(&f.configs, "config", nil, "BUILD files: take the options of build:`NAME` in .bazelrc")
	flags.StringArrayVar(&f.rcFiles, "bazelrc", nil, "BUILD files: read `FILE` in place of the usual rc files; "+os.DevNull+" for none")
	_ = cmd.RegisterFlagCompletionFunc("compilation-mode", cobra.FixedCompletions(modes(), cobra.ShellCompDirectiveNoFileComp))
}

func modes() []string { return []string{"fastbuild", string(driver.Optimized), string(driver.Debug)} }

// buildFiles is a workspace that a command works on.
type buildFiles struct{ bazel.Request }

// find returns the workspace that dir is in. It is nil if a manifest was named or
// is there.
func (f *workspaceFlags) find(named string, manifestNamed bool) (*buildFiles, error) {
	dir, err := filepath.Abs(named)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fileError("enter", named, err)
	}
	if !manifestNamed && !holds(dir, ninja.DefaultManifest) {
		if root, ok := workspace.FindRoot(dir); ok {
			return f.configure(root, dir)
		}
		return nil, noBuildFilesError(dir)
	}
	if f.mode != "" || f.python != "" || len(f.defines)+len(f.overrides)+len(f.configs)+len(f.rcFiles) > 0 {
		err = errors.New("-c, --config, --bazelrc, --define, --python and --override-repository apply only to BUILD files, which are read where there is no build.ninja")
	}
	return nil, err
}

func (f *workspaceFlags) configure(root, dir string) (w *buildFiles, err error) {
	w = &buildFiles{}
	w.Root, w.Env, w.Python = root, os.Environ(), f.python
	if f.python != "" && filepath.Base(f.python) != f.python {
		w.Python = toolchain.Abs(dir, f.python)
	}
	if w.Dir, err = filepath.Rel(root, dir); err != nil {
		return nil, err
	}
	w.Dir = filepath.ToSlash(w.Dir)
	if f.mode != "" && !slices.Contains(modes(), f.mode) {
		return nil, fmt.Errorf("-c takes fastbuild, opt or dbg, not %q", f.mode)
	}
	if w.Defines, err = assignments("--define", f.defines); err != nil {
		return nil, err
	}
	if w.Overrides, err = assignments("--override-repository", f.overrides); err != nil {
		return nil, err
	}
	for name, path := range w.Overrides {
		if !filepath.IsAbs(path) {
			w.Overrides[name] = filepath.Join(w.Dir, path)
		}
	}
	rcFiles := bazelrc.DefaultFiles(root)
	if len(f.rcFiles) > 0 {
		rcFiles = slices.DeleteFunc(slices.Clone(f.rcFiles), func(path string) bool { return path == os.DevNull })
		for i, path := range rcFiles {
			rcFiles[i] = toolchain.Abs(dir, path)
		}
	}
	rc, err := bazelrc.Read(root, rcFiles, f.configs)
	if err != nil {
		return nil, err
	}
	w.Configure(rc, f.mode)
	return w, nil
}

func assignments(flag string, entries []string) (map[string]string, error) {
	values := map[string]string{}
	for _, entry := range entries {
		name, value, ok := strings.Cut(entry, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("%s takes NAME=VALUE, not %q", flag, entry)
		}
		values[name] = value
	}
	return values, nil
}

// replaceManifest makes a build take its graph from the workspace, with its
// targets as the patterns.
func (w *buildFiles) replaceManifest(ctx context.Context, options *build.Options, session *runner.Session) {
	patterns := options.Targets
	options.Manifest, options.Targets, w.DryRun = "", nil, options.DryRun
	session.Settings.PassEnv = slices.Concat(session.Settings.PassEnv, w.InheritedVariables())
	options.Load = func() (*graph.Graph, error) {
		result, err := w.load(ctx, session, patterns)
		if err != nil {
			return nil, err
		}
		for _, omission := range result.LeftOut {
			options.Say(build.Warning, omission.Describe(namedOmissions))
		}
		return result.Graph, nil
	}
}

// namedOmissions is how many targets a build names of those that it leaves out for
// one cause. A tool names them all.
const namedOmissions = 3

// load reads what some patterns need. The session must be in the root.
func (w *buildFiles) load(ctx context.Context, session *runner.Session, patterns []string) (*bazel.Result, error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	w.Patterns, w.Messages = patterns, os.Stderr
	attachTools(&w.Request, session.Drivers(), session.Memo())
	result, err := precheck.Load(ctx, w.Request, []string{"saggar", "tool", precheckName}, session.Memo())
	if ctx.Err() != nil {
		return nil, schedule.Interrupted()
	}
	return result, err
}

// attachTools gives a request the tools of its environment.
func attachTools(req *bazel.Request, registry *registry.Registry, memo files.Memo) {
	finder := &installed.Finder{Env: req.Env, Dir: req.Root, Python: req.Python, Memo: memo}
	tools := registry.Toolset(req.Env, finder.Interpreter)
	finder.CUDACompiler = func(ctx context.Context) (string, error) {
		tool, _, err := tools.Choose(ctx, driver.CUDACompiler)
		return tool.Path, err
	}
	req.Tools, req.Installed = tools, finder
}

// precheckName is the tool that a command starts to try BUILD files for it.
const precheckName = "precheck"

func newPrecheck() *cobra.Command {
	return &cobra.Command{Use: precheckName, Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		settings, err := config.Load(".")
		if err != nil {
			return err
		}
		memo := cache.Open(settings.Home)
		registry := registry.New(settings, memo, files.NewReader(memo))
		defer registry.Close()
		return precheck.Serve(cmd.Context(), func(req *bazel.Request) { attachTools(req, registry, memo) })
	}}
}

// loadForTool loads targets to look at, by default all of the workspace's.
func (w *buildFiles) loadForTool(ctx context.Context, patterns []string) (*bazel.Result, error) {
	session, err := startSession(w.Root, runner.Options{DryRun: true})
	if err != nil {
		return nil, err
	}
	// A driver writes each command when it is wanted.
	cobra.OnFinalize(session.Drivers().Close)
	if w.ForQuery = true; len(patterns) == 0 {
		patterns = []string{"//..."}
	}
	result, err := w.load(ctx, session, patterns)
	if err != nil {
		return nil, err
	}
	for _, omission := range result.LeftOut {
		fmt.Fprintln(os.Stderr, "saggar: warning:", omission.Describe(len(omission.Names)))
	}
	return result, nil
}

// completeLabel offers the labels that start with prefix, or after a colon the
// names in this folder's package.
func (w *buildFiles) completeLabel(ctx context.Context, prefix string) []string {
	pattern := "//..."
	if pkg, _, named := strings.Cut(prefix, ":"); named {
		pattern = pkg + ":all"
	}
	result, err := w.loadForTool(ctx, []string{pattern})
	if err != nil {
		return nil
	}
	var labels []string
	for _, t := range result.Targets {
		text := t.Label.String()
		if pattern != "//..." {
			text = strings.TrimSuffix(pattern, "all") + t.Label.Name
		}
		if strings.HasPrefix(text, prefix) {
			labels = append(labels, text)
		}
	}
	return labels
}
