package plan

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
	"github.com/saggar-build/saggar/toolchain"
)

// ErrUnobserved is why a run that was only partly observed is not cached.
var ErrUnobserved = errors.New("not all that it did could be observed")

// observable reports whether the step is to be observed.
func (s *Step) observable() bool {
	p := s.Planner
	if !p.Settings.Observe || p.Settings.Hermetic == config.HermeticOff || slices.ContainsFunc(s.Calls, func(c Call) bool { return c.Tool.Unobserved }) {
		return false
	}
	if err := p.Features().Observe; err != nil {
		// Elsewhere it is the rule, and no news.
		if runtime.GOOS == "linux" {
			p.Notify(fmt.Sprintf("steps cannot be observed here (%v), so drivers account for their inputs", err))
		}
		return false
	}
	return !slices.ContainsFunc(s.Calls, func(c Call) bool { return p.recallObstacle(c.Tool.Digest.String()) != "" })
}

// ObservationGaveOut notes a run that was only partly observed. If it was seen to
// do anything at all, its tools are left to their drivers' accounts from now on.
func (n *Node) ObservationGaveOut(accesses []action.Access) {
	n.Planner.Notify(fmt.Sprintf("%s is not cached: %v", n.Name, ErrUnobserved))
	if n.UnknownCode == "" && len(accesses) > 0 {
		for _, c := range n.Calls {
			n.Planner.rememberObstacle(c.Tool.Digest.String(), ErrUnobserved.Error())
		}
	}
}

// needsPrivileges returns an *Opaque for a step that is known to run a program,
// such as sudo, that would lose its privileges in the sandbox.
func (s *Step) needsPrivileges() error {
	p := s.Planner
	if p.Settings.Hermetic != config.HermeticOn || !p.Features().DropsPrivileges {
		return nil
	}
	program := p.recallObstacle(s.Invocation.Command)
	if s.IsScript() {
		for word := range strings.FieldsFuncSeq(s.Invocation.Command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>`'\"", r) }) {
			if path, ok := toolchain.LookPath(word, p.Dir, p.Env); ok && sandbox.GainsPrivileges(path) {
				program = path
			}
		}
	}
	if !sandbox.GainsPrivileges(program) {
		return nil
	}
	p.Notify(program + " needs its privileges, so its steps run as under ninja, uncached")
	return &Opaque{Reason: "it runs " + program + ", which needs its privileges"}
}

// StoppedForPrivileges has a step that came to such a program started afresh, as
// ninja would run it. Later builds know that from the start.
func (n *Node) StoppedForPrivileges(program string) error {
	n.Planner.rememberObstacle(n.Invocation.Command, program)
	n.Planner.Notify(fmt.Sprintf("%s was stopped before %s, which needs its privileges, and starts again as under ninja", n.Name, program))
	return &Opaque{Reason: "it runs " + program + ", which needs its privileges"}
}

// An obstacle is what once kept a tool or a command from being observed. It is
// kept between builds.
func obstacleKey(subject string) digest.Digest {
	return digest.Of([]byte("obstacle to observation 1\x00" + subject))
}

func (p *Planner) rememberObstacle(subject, obstacle string) {
	p.obstacles.Store(obstacleKey(subject), obstacle)
	// Without the memo the next build only finds out again.
	_ = files.Remember(p.Memo, obstacleKey(subject), obstacle)
}

func (p *Planner) recallObstacle(subject string) string {
	key := obstacleKey(subject)
	known, ok := p.obstacles.Load(key)
	if !ok {
		var obstacle string
		files.Recall(p.Memo, key, &obstacle)
		known, _ = p.obstacles.LoadOrStore(key, obstacle)
	}
	return known.(string)
}
