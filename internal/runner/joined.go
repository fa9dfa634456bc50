package runner

import (
	"slices"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/pymodule"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/schedule"
	"github.com/saggar-build/saggar/toolchain"
)

// interpreterVariable names the Python that a build's modules are for.
const interpreterVariable = "SAGGAR_PYTHON"

// Lead makes this session the first in its record, and returns the id by which
// the builds of other processes join that.
func (s *Session) Lead() string {
	s.record.Keep()
	return s.record.ID()
}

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

// checkModules warns of what would keep a link's result from being imported.
// A plain ninja build says no more than ninja does.
func (s *Session) checkModules(step *record.Step) {
	if step.Kind != driver.Link || step.Result == record.Failed {
		return
	}
	link := pymodule.Link{Interpreter: toolchain.Getenv(s.env, interpreterVariable), Env: s.env}
	if link.Interpreter == "" && s.relay.Record == "" {
		return
	}
	for _, input := range step.Inputs {
		if input.Kind != files.Absent {
			link.Inputs = append(link.Inputs, input.Path)
		}
	}
	for _, warning := range link.Check(toolchain.Abs(s.dir, step.Outputs[0])) {
		s.notify("warning: " + warning)
	}
}
