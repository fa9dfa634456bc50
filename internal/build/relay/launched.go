package relay

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/base/units"
	"github.com/saggar-build/saggar/toolchain"
)

// Parent is the `saggar run` above a process that cannot speak to the user itself,
// since its streams are a compiler's.
type Parent struct{ sender Sender }

// FindParent returns nil if there is none.
func FindParent(env []string) *Parent {
	fields := strings.SplitN(toolchain.Getenv(env, variable), ":", 3)
	file, err := os.OpenFile(fields[len(fields)-1], os.O_WRONLY|os.O_APPEND, 0)
	if len(fields) != 3 || err != nil {
		return nil
	}
	return &Parent{Sender{file: file}}
}

// Notice has a line printed, unless it has been already.
func (p *Parent) Notice(line string) { p.sender.Notice(line) }

// Bypass is Notice for a compile that passed Saggar by. Only the first is printed.
func (p *Parent) Bypass(line string) { p.sender.send(message{Notice: line, Topic: "bypass"}) }

// OutOfTime tells that the time limit has stopped a build.
func (p *Parent) OutOfTime() { p.sender.send(message{OutOfTime: true}) }

// Begin tells of a step that is not one of a counted build's, and returns the
// function that tells of its end.
func (s *Sender) Begin(label string) (end func(failed, cached bool)) {
	m, began := message{Step: fmt.Sprint(os.Getpid()), Label: label}, time.Now()
	s.send(m)
	return func(failed, cached bool) {
		m.Outcome = outcome(failed, cached, time.Since(began))
		s.send(m)
	}
}

func outcome(failed, cached bool, took time.Duration) string {
	switch {
	case failed:
		return "failed"
	case cached:
		return "cached"
	}
	return units.Duration(took.Round(time.Millisecond))
}
