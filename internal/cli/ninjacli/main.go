// Package ninjacli is ninja's command line: its flags, its tools, its output
// and its exit codes.
package ninjacli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/runner"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
	"github.com/saggar-build/saggar/internal/inspect/diagnose"
	"github.com/saggar-build/saggar/internal/inspect/replay"
	"github.com/saggar-build/saggar/internal/store/record"
)

// Main acts as ninja would on args, which lack the program's name, and returns
// the exit code.
func Main(args []string) int {
	f, err := parseFlags(args)
	if err == nil {
		err = f.enterDir()
	}
	switch {
	case err != nil:
		return report(err)
	case f.tool != nil:
		return report(runTool(f, *f.tool, f.args))
	}
	return runBuild(f)
}

func (f *flags) enterDir() error {
	if f.dir == "" {
		return nil
	}
	// Editors read this line to find the files that messages name.
	if f.tool == nil && f.verbosity != quiet {
		fmt.Printf("ninja: Entering directory `%s'\n", f.dir)
	}
	if err := os.Chdir(f.dir); err != nil {
		return fatal(fmt.Sprintf("chdir to '%s' - %s", f.dir, describe(errors.Unwrap(err))))
	}
	return nil
}

func runBuild(f *flags) int {
	settings, err := config.Load(".")
	if err != nil {
		return report(err)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	options := build.Options{
		Load:           f.loadGraph,
		Manifest:       f.manifest,
		LoadDyndep:     ninja.LoadDyndep,
		Targets:        f.args,
		Jobs:           f.jobs,
		ConfiguredJobs: settings.Jobs,
		ExtraSteps:     settings.Remote.ExtraSteps(),
		Failures:       f.failures,
		MaxLoad:        f.maxLoad,
		Switches:       f.Switches,
		TimeLimit:      settings.TimeLimit,
	}
	display, err := newDisplay(f, options.JobLimit(), cancel)
	if err != nil {
		return report(err)
	}
	options.Say = display.say
	var phases stats
	if f.stats {
		options.Timed = phases.add
	}
	failed := diagnose.Collector{Try: replay.Try}
	explain := func(settings config.Settings, step *record.Step) {
		// An opaque step ends exactly as under ninja.
		if step.Opaque == "" {
			failed.Add(settings, step)
		}
	}
	session := runner.Start(runner.Options{Failed: explain, Settings: settings, Args: os.Args, Process: runner.OwnProcess(), DryRun: f.DryRun, Notify: display.notify})
	options.Observer = session.Observe(display)
	options.Open = func(g *graph.Graph) (build.Folder, error) { return session.Open(g) }

	result, err := build.Run(ctx, options)
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	code := report(err)
	if result.UpToDate {
		display.say(build.Info, "no work to do.")
	}
	if f.stats {
		phases.print(os.Stdout)
	}
	failed.Keep = session.KeepDiagnosis
	ofSteps, own := failed.End(context.Background(), settings, session.Dir(), err)
	session.Finish(code)
	fmt.Print(diagnose.Summary(ofSteps))
	// ninja's line has given the error itself.
	fmt.Fprint(os.Stderr, own.Advice())
	return code
}
