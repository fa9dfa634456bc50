// Package build carries out one build of the current folder, for any front end
// and any display: it takes the folder's lock, loads the graph and the logs,
// regenerates the manifest if need be, and schedules the targets.
package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/build/backup"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/ninjalog"
	"github.com/saggar-build/saggar/internal/build/schedule"
)

// Options describe a build.
type Options struct {
	// Load returns the graph. It is called again when the manifest may have changed.
	Load func() (*graph.Graph, error)
	// Manifest, if a step of the graph makes it, is brought up to date first.
	Manifest string
	// LoadDyndep applies a dyndep file. It may be nil if no step has one.
	LoadDyndep func(g *graph.Graph, file graph.FileID) error
	// Open returns what runs the steps of each graph that is loaded.
	Open func(g *graph.Graph) (Folder, error)
	// Targets are names for graph.Targets.
	Targets []string
	// Unlocked leaves the current folder's lock alone. The caller then has to keep
	// other builds from the graph's outputs and state.
	Unlocked bool

	// Jobs is what -j gave, with Unlimited for 0. It is 0 without -j, and then a
	// jobserver decides, or else ConfiguredJobs, or else DefaultJobs.
	Jobs           int
	ConfiguredJobs int
	// ExtraSteps is as in schedule.Limits.
	ExtraSteps int
	// Failures is how many steps may fail before no more start. 0 is no limit.
	Failures int
	// MaxLoad, if positive, is the load average that new steps must not exceed.
	MaxLoad   float64
	TimeLimit config.TimeLimit
	schedule.Switches

	Observer schedule.Observer
	// Say prints a message of the build's own. It is called by the goroutine that
	// calls the Observer.
	Say func(level Level, message string)
	// Timed, if set, is told how long each phase took.
	Timed func(phase string, took time.Duration)
	// Then, if set, is called once the targets are up to date, while the folder
	// is still open and locked.
	Then func(ctx context.Context, g *graph.Graph, targets []graph.FileID) error
}

// Level is the kind of a message.
type Level uint8

// The levels.
const (
	// Info is progress, which a quiet display leaves out.
	Info Level = iota
	// Notice explains a wait.
	Notice
	// Warning is a fault that the build gets round.
	Warning
	// Problem is one that ninja calls an error, though it carries on.
	Problem
)

// Folder runs the steps of one graph.
type Folder interface {
	schedule.Runner
	schedule.Tracker
	Close()
}

// Result is how a build ended that did not fail.
type Result struct {
	// UpToDate is set when the targets needed no command to run.
	UpToDate bool
}

// ManifestError is a failure to bring the manifest up to date.
type ManifestError struct {
	Manifest string
	Cause    error
}

func (e *ManifestError) Error() string {
	return fmt.Sprintf("rebuilding '%s': %v", e.Manifest, e.Cause)
}
func (e *ManifestError) Unwrap() error { return e.Cause }

// ExitCode is what ninja exits with for an error from Run.
func ExitCode(err error) int {
	var manifest *ManifestError
	var stopped *schedule.StoppedError
	switch {
	case err == nil:
		return 0
	case errors.Is(err, schedule.ErrInterrupted):
		return schedule.ExitInterrupted
	case !errors.As(err, &manifest) && errors.As(err, &stopped):
		return stopped.ExitCode
	}
	return 1
}

func run(ctx context.Context, options Options) (Result, error) {
	delayGC()
	b := &build{Options: options, begin: time.Now(), regenerations: EndlessRegeneration{Manifest: options.Manifest}}
	ctx, stop := withSignals(ctx)
	defer stop()
	if !b.DryRun && !b.Unlocked {
		unlock, nested, err := lockFolder(ctx, b.Say)
		if err != nil {
			return Result{}, schedule.Interrupted()
		}
		defer unlock()
		b.ownsFolder = !nested
	}
	// The manifest may include one of the files.
	if err := b.recoverBackups("."); err != nil {
		return Result{}, err
	}
	for began := time.Now(); !b.regenerations.isHopeless(time.Since(began)); {
		if again, err := b.pass(ctx); !again || err != nil {
			return b.result, err
		}
	}
	return Result{}, &b.regenerations
}

type build struct {
	Options
	begin time.Time
	// ownsFolder is set if no other build, and so no verification, is at work in it.
	ownsFolder bool
	// manifestSettled is set once the manifest's steps have run and left it as it was.
	manifestSettled bool
	regenerations   EndlessRegeneration
	result          Result
}

// recoverBackups puts back what a killed verification had set aside in dir.
func (b *build) recoverBackups(dir string) error {
	if !b.ownsFolder {
		return nil
	}
	return backup.Recover(dir, b.notice)
}

func (b *build) notice(line string) { b.Say(Notice, line) }

// pass loads everything, and either regenerates the manifest, after which what
// it loaded is out of date and again is true, or builds the targets.
func (b *build) pass(ctx context.Context) (again bool, err error) {
	mark := time.Now()
	g, err := b.Load()
	if err != nil {
		return false, err
	}
	b.timed("graph load", &mark)
	if g.StateDir != "" && !b.DryRun {
		if err := os.MkdirAll(g.StateDir, 0o777); err != nil {
			return false, fmt.Errorf("creating build directory %s: %w", g.StateDir, errors.Unwrap(err))
		}
		if err := b.recoverBackups(g.StateDir); err != nil {
			return false, err
		}
	}
	declared := g.NumFiles()
	folder, err := b.Open(g)
	if err != nil {
		return false, err
	}
	defer folder.Close()
	warn := func(message string) { b.Say(Warning, message) }
	logs := ninjalog.Open(g, ninjalog.Options{ReadOnly: b.DryRun, Warn: warn})
	defer logs.Close()
	g.FirstDependent = logs.FirstDependent
	b.timed("log load", &mark)

	s := schedule.New(schedule.Options{
		Graph:      g,
		Journal:    logs,
		Declared:   declared,
		Runner:     folder,
		Tracker:    folder,
		Observer:   b.Observer,
		Warn:       warn,
		LoadDyndep: b.LoadDyndep,
		Begin:      b.begin,
		Switches:   b.Switches,
	})
	if manifest, ok := g.Lookup(graph.Canonical(b.Manifest)); ok && b.Manifest != "" && !b.manifestSettled {
		ran, err := b.regenerate(ctx, s, manifest)
		if err != nil {
			return false, &ManifestError{Manifest: b.Manifest, Cause: err}
		}
		b.timed("manifest check", &mark)
		if ran {
			b.regenerations.note(g, manifest)
			b.manifestSettled = !s.Changed(manifest)
			// A dry run cannot tell what a new manifest would hold.
			return b.manifestSettled || !b.DryRun, nil
		}
	}
	mark = time.Now()
	targets, err := g.Targets(b.Targets)
	if err == nil {
		err = b.buildTargets(ctx, s, targets, mark)
	}
	if err == nil && b.ownsFolder {
		for _, dir := range []string{".", g.StateDir} {
			backup.Release(dir, b.Targets, b.notice)
		}
	}
	if err == nil && b.Then != nil {
		err = b.Then(ctx, g, targets)
	}
	return false, err
}

func (b *build) regenerate(ctx context.Context, s *schedule.Scheduler, manifest graph.FileID) (ran bool, err error) {
	if err := s.Add(ctx, manifest); err != nil || s.UpToDate() {
		return false, err
	}
	return true, s.Run(ctx, b.limits(nil))
}

func (b *build) buildTargets(ctx context.Context, s *schedule.Scheduler, targets []graph.FileID, mark time.Time) error {
	tokens := b.joinJobserver()
	if tokens != nil {
		defer tokens.Close()
	}
	if err := s.Add(ctx, targets...); err != nil {
		return err
	}
	b.timed("scan", &mark)
	if b.result.UpToDate = s.UpToDate(); b.result.UpToDate {
		return nil
	}
	defer b.timed("run", &mark)
	return s.Run(ctx, b.limits(tokens))
}

// timed reports the phase that began at mark, and moves mark on.
func (b *build) timed(phase string, mark *time.Time) {
	if b.Timed != nil {
		b.Timed(phase, time.Since(*mark))
		*mark = time.Now()
	}
}
