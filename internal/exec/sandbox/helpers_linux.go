package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/saggar-build/saggar/internal/exec/action"
)

// helpers keeps the idle helper processes. Each runs one action at a time, so
// there come to be as many as the build has jobs.
type helpers struct {
	console   Console
	probing   sync.Once
	available Features
	isolation isolation

	mutex sync.Mutex
	idle  map[service][]*helper
}

// run gives an action to a helper, or returns errNoHelper.
func (p *helpers) run(ctx context.Context, a *action.Action, output outputs) (*action.Outcome, error) {
	s := p.serviceFor(a)
	if s.Confine && p.available.Confine != nil {
		return nil, fmt.Errorf("cannot confine the step: %w", p.available.Confine)
	} else if !s.Observe && !s.Offline {
		return nil, errNoHelper
	}
	h, err := p.assign(s, a)
	if err != nil && s.Confine {
		return nil, fmt.Errorf("cannot confine the step: %w", err)
	} else if err != nil {
		return nil, errNoHelper
	}
	if a.Started != nil {
		a.Started(h.pid)
	}
	r, err := h.await(ctx, output)
	if err != nil || r.Last || ctx.Err() != nil {
		h.retire()
	} else {
		p.keep(s, h)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	return r.outcome()
}

// serviceFor is what an action asks for, less what is optional and unavailable.
func (p *helpers) serviceFor(a *action.Action) service {
	confine := a.Confine != nil
	if !a.Observe && !a.Offline && !confine {
		return service{}
	}
	available := p.features()
	return service{
		// Violations are found by observing.
		Observe:    confine || a.Observe && available.Observe == nil,
		Offline:    a.Offline && available.Offline == nil,
		Confine:    confine,
		Console:    a.Console,
		AnyProgram: a.AnyProgram && (confine || a.Observe && available.Observe == nil),
	}
}

// assign sends an action to an idle helper, or to a new one.
func (p *helpers) assign(s service, a *action.Action) (*helper, error) {
	for h := p.take(s); h != nil; h = p.take(s) {
		if h.send(a) == nil {
			return h, nil
		}
		h.retire() // Something killed it while it was idle.
	}
	how := p.isolation
	if how == userNamespace && s.AnyProgram && !s.Confine {
		// In a user namespace other users' files have other owners, which a script may print.
		how = filtered
	}
	h, g, err := startHelper(setup{Service: s, Isolation: how}, p.console)
	if err != nil {
		return nil, err
	}
	if err = reason(cmp.Or(g.NoIsolation, g.NoObserve)); err == nil {
		err = h.send(a)
	}
	if err != nil {
		h.retire()
		return nil, err
	}
	return h, nil
}

func (p *helpers) take(s service) *helper {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	idle := p.idle[s]
	if len(idle) == 0 {
		return nil
	}
	p.idle[s] = idle[:len(idle)-1]
	return idle[len(idle)-1]
}

func (p *helpers) keep(s service, h *helper) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.idle == nil {
		p.idle = map[service][]*helper{}
	}
	p.idle[s] = append(p.idle[s], h)
}

func (p *helpers) features() Features {
	p.probing.Do(p.probe)
	return p.available
}

// probe starts the helper that a compile needs, in the best way that works,
// and keeps it for the first such step.
func (p *helpers) probe() {
	f := &p.available
	for p.isolation <= filtered {
		s := service{Observe: f.Observe == nil, Offline: true}
		h, g, err := startHelper(setup{Service: s, Isolation: p.isolation, Probe: true}, p.console)
		if err == nil {
			if g.NoIsolation == "" && g.NoObserve == "" {
				p.keep(s, h)
				f.DropsPrivileges = g.DropsPrivileges
				if p.isolation < filtered {
					f.Confine = reason(g.NoConfine)
				}
				f.Confine = cmp.Or(f.Confine, f.Observe)
				return
			}
			h.retire()
			if err = reason(g.NoIsolation); err == nil {
				f.Observe = reason(g.NoObserve)
				continue
			}
		}
		if p.isolation == filtered {
			f.Observe, f.Offline = cmp.Or(f.Observe, err), err
		} else {
			f.Confine = fmt.Errorf("namespaces are unavailable: %w", err)
		}
		p.isolation++
	}
}

// close waits for the helpers, so that the time of their commands counts as ours.
func (p *helpers) close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var ending sync.WaitGroup
	for _, idle := range p.idle {
		for _, h := range idle {
			_ = h.socket.Close()
			ending.Go(h.reap)
		}
	}
	ending.Wait()
	p.idle = nil
}

func reason(text string) error {
	if text == "" {
		return nil
	}
	return errors.New(text)
}
