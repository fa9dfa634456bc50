// Package runner stands between the scheduler and the machine. It runs each
// step in the way that suits it, known or opaque, records it, and remembers in
// the build folder what would make it stale.
package runner

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/version"
	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/build/failedinputs"
	"github.com/saggar-build/saggar/internal/build/memlimit"
	"github.com/saggar-build/saggar/internal/build/relay"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/engine/actionlock"
	"github.com/saggar-build/saggar/internal/engine/registry"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/internal/store/evict"
	"github.com/saggar-build/saggar/internal/store/record"
)

// Options describe a Session.
type Options struct {
	Settings config.Settings
	Process  Process
	// Executor, if nil, is the sandbox.
	Executor Executor
	// Args is the command line, for the record.
	Args []string
	// Notify prints a one-line notice. It may be called from any goroutine.
	Notify func(line string)
	// Failed, if set, is told of each step that fails, from any goroutine. One that
	// could not be recorded has no ID.
	Failed func(config.Settings, *record.Step)
	// DryRun keeps the folder's state from being written.
	DryRun bool
}

// Session is one run of Saggar in one folder: one record, however often
// the graph is loaded.
type Session struct {
	Options
	env []string
	// dir is the folder's real path.
	dir      string
	dirErr   error
	cache    *cache.Cache
	claims   *actionlock.Table
	reader   *files.Reader
	drivers  *registry.Registry
	executor Executor
	budget   *memlimit.Budget
	record   *record.Writer
	relay    *relay.Sender
	servers  servers
	// buildVariables is the part of env that an opaque step's record may hold.
	buildVariables func() []string

	// failing keeps failures in one order for the record and for Failed.
	failing sync.Mutex

	mu      sync.Mutex
	noticed map[string]bool
	notices []string
}

// Start begins a session. It starts no process, and writes no file.
func Start(options Options) *Session {
	s := &Session{Options: options, env: config.WithoutTokens(options.Process.Environ()), cache: cache.Open(options.Settings.Home), noticed: map[string]bool{}}
	if s.executor = options.Executor; s.executor == nil {
		s.executor = sandbox.NewWith(options.Process.Console)
	}
	if s.dir, s.dirErr = filepath.EvalSymlinks(options.Process.Dir); options.Process.Dir == "" {
		s.dirErr = errors.New("it has been removed, or cannot be read")
	}
	s.budget = memlimit.New(options.Settings.Memory, s.dir, s.cache)
	s.claims = actionlock.Open(options.Settings.Home)
	s.reader = files.NewReader(s.cache)
	s.drivers = registry.New(options.Settings, s.cache, s.reader)
	s.servers = openServers(options.Settings.Remote, s.cache, s.notify)
	s.relay = relay.Connect(s.env, s.dir)
	s.record = record.Begin(options.Settings.Home, record.Build{ID: s.relay.Record, Args: options.Args, Dir: s.dir, Start: time.Now(), Version: version.Number})
	s.buildVariables = sync.OnceValue(func() []string { return record.BuildVariables(s.env) })
	for _, warning := range options.Settings.Warnings {
		s.notify(warning)
	}
	return s
}

// Dir is the real path of the session's folder.
func (s *Session) Dir() string { return s.dir }

// Drivers returns the session's drivers.
func (s *Session) Drivers() *registry.Registry { return s.drivers }

// Memo keeps small answers between builds.
func (s *Session) Memo() files.Memo { return s.cache }

// Finish closes the record, and ends the session's own processes.
func (s *Session) Finish(exitCode int) {
	if exitCode == build.ExitOutOfTime && s.Settings.TimeLimit.Over(config.Steps) {
		if parent := relay.FindParent(s.env); parent != nil {
			parent.OutOfTime()
		}
	}
	s.servers.close(exitCode, s.Settings.TimeLimit)
	s.drivers.Close()
	s.executor.Close()
	s.budget.Close()
	s.record.AddWarnings(s.Notices()...)
	if err := s.record.Close(exitCode); err != nil {
		s.recordFailed(err)
	}
	// A trim that fails is tried again after the next build.
	_ = evict.AfterBuild(s.Settings, s.cache.Growth(), s.record.Growth())
}

// notify prints a line once.
func (s *Session) notify(line string) { s.notifyOnce(line, line) }

func (s *Session) notifyOnce(topic, line string) {
	s.mu.Lock()
	seen := s.noticed[topic]
	if s.noticed[topic] = true; !seen {
		s.notices = append(s.notices, "saggar: "+line)
	}
	s.mu.Unlock()
	if !seen {
		s.Notify("saggar: " + line)
		s.relay.Notice("saggar: " + line)
	}
}

func (s *Session) recordFailed(err error) {
	s.notifyOnce("record", fmt.Sprintf("this build is not being recorded: %v", err))
}

func (s *Session) add(step *record.Step) {
	if step.Result == record.Failed {
		s.failing.Lock()
		defer s.failing.Unlock()
	}
	id, err := s.record.Add(step)
	if err != nil {
		s.recordFailed(err)
	}
	if step.Result == record.Failed {
		if step.ID = id; id != "" {
			// Half, so that the trim after the build does not take them away again.
			if err := failedinputs.Inputs(s.cache, step, s.record.SecretsOf(step), evict.Limit(s.Settings)/2); err != nil {
				s.notifyOnce("keep", fmt.Sprintf("a failed step's inputs were not all kept for replay: %v", err))
			}
		}
		if s.Failed != nil {
			s.Failed(s.Settings, step)
		}
	}
}

// Lead makes the session the first in its record, and returns the id by which
// the builds of other processes join that.
func (s *Session) Lead() string {
	s.record.Keep()
	return s.record.ID()
}

// ExcuseProbes is for the session that leads, once the command that it ran has ended.
func (s *Session) ExcuseProbes(exitCode int) { s.record.ExcuseProbes(exitCode) }

// Observe returns the Observer for a build that has this display. It also tells
// the `saggar run` that the build is under, if any.
func (s *Session) Observe(display schedule.Observer) schedule.Observer {
	return s.relay.Observe(display)
}

// Notices returns the lines that the session has printed.
func (s *Session) Notices() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.notices)
}

// Record opens what the session has recorded so far.
func (s *Session) Record() (*record.Record, error) {
	return record.Open(s.Settings.Home, s.record.ID())
}
