package known

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/config"
	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/sandbox"
	"github.com/saggar-build/saggar/internal/schedule"
	"github.com/saggar-build/saggar/toolchain"
)

var errUnobserved = errors.New("not all that it did could be observed")

// observable reports whether the step is to be observed.
func (s *Step) observable() bool {
	e := s.engine
	if !e.Settings.Observe || e.Settings.Hermetic == config.HermeticOff {
		return false
	}
	if err := e.Features().Observe; err != nil {
		// Elsewhere it is the rule, and no news.
		if runtime.GOOS == "linux" {
			e.Notify(fmt.Sprintf("steps cannot be observed here (%v), so drivers account for their inputs", err))
		}
		return false
	}
	return !slices.ContainsFunc(s.calls, func(c call) bool { return e.recallObstacle(c.tool.Digest.String()) != "" })
}

// observationGaveOut keeps a run that was only partly observed out of the cache. A
// tool that did this is left to its driver's account from now on.
func (w *work) observationGaveOut(r *run, rec *record.Step) {
	r.uncacheable = errUnobserved.Error()
	w.engine.Notify(fmt.Sprintf("%s is not cached: %s", w.job.Outputs[0], r.uncacheable))
	if rec.Tracking = record.Declared; w.isScript() {
		return
	}
	if rec.Tracking = record.Accounted; w.unknownCode == "" && len(r.Accesses) > 0 {
		for _, c := range w.calls {
			w.engine.rememberObstacle(c.tool.Digest.String(), r.uncacheable)
		}
	}
}

// needsPrivileges returns an *Opaque for a step that is known to run a program,
// such as sudo, that would lose its privileges in the sandbox.
func (s *Step) needsPrivileges(job *schedule.Job) error {
	e := s.engine
	if e.Settings.Hermetic != config.HermeticOn || !e.Features().DropsPrivileges {
		return nil
	}
	program := e.recallObstacle(job.Recipe.Command)
	if s.isScript() {
		for word := range strings.FieldsFuncSeq(job.Recipe.Command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>`'\"", r) }) {
			if path, ok := toolchain.LookPath(word, e.Dir, e.Env); ok && sandbox.GainsPrivileges(path) {
				program = path
			}
		}
	}
	if !sandbox.GainsPrivileges(program) {
		return nil
	}
	e.Notify(program + " needs its privileges, so its steps run as under ninja, uncached")
	return &Opaque{Reason: "it runs " + program + ", which needs its privileges"}
}

// stoppedForPrivileges has a step that came to such a program started afresh, as
// ninja would run it. Later builds know that from the start.
func (w *work) stoppedForPrivileges(program string) error {
	w.engine.rememberObstacle(w.job.Recipe.Command, program)
	w.engine.Notify(fmt.Sprintf("%s was stopped before %s, which needs its privileges, and starts again as under ninja", w.job.Outputs[0], program))
	return &Opaque{Reason: "it runs " + program + ", which needs its privileges"}
}

// An obstacle is what once kept a tool or a command from being observed. It is
// kept between builds.
func obstacleKey(subject string) digest.Digest {
	return digest.Of([]byte("obstacle to observation 1\x00" + subject))
}

func (e *Engine) rememberObstacle(subject, obstacle string) {
	e.obstacles.Store(obstacleKey(subject), obstacle)
	// Without the memo the next build only finds out again.
	_ = files.Remember(e.Cache, obstacleKey(subject), obstacle)
}

func (e *Engine) recallObstacle(subject string) string {
	key := obstacleKey(subject)
	known, ok := e.obstacles.Load(key)
	if !ok {
		var obstacle string
		files.Recall(e.Cache, key, &obstacle)
		known, _ = e.obstacles.LoadOrStore(key, obstacle)
	}
	return known.(string)
}
