package known

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/cache"
	"github.com/saggar-build/saggar/internal/config"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
)

// errStayHome means that a step which had a remote slot has to run here after all.
var errStayHome = errors.New("the step has to run here")

// abroad is what a step has had to do with servers.
type abroad struct {
	// asked is set once the remote cache has been, and fetched if it had a result.
	asked, fetched bool
	// placed is set while the step is meant for a worker, and slot while it holds
	// its place there. turn is set while it has a turn at this machine's processors.
	placed, slot, turn bool
	// grounded is set once it has been decided that the step runs here.
	grounded bool
	// doubt is a failure on a worker. It is the step's own if it fails here too.
	doubt error
	// lacked are the paths that the step sought in vain on a worker.
	lacked []string
}

// turns bounds the steps that prepare or take in remote work, which have no job.
// So the first are on their way while the rest wait.
type turns struct {
	once  sync.Once
	taken chan struct{}
}

// travels reports whether the step may be offered to a worker.
func (w *work) travels() bool {
	e := w.engine
	if !e.Remote.Executes() || w.abroad.grounded || w.held.alone || len(w.calls) != 1 || w.plans[0].Kind != driver.Compile {
		return false
	}
	if w.secrecy.private || w.secrecy.known.InArgs(w.env.all) {
		return false
	}
	if runtime.GOOS != "linux" || !w.observe || e.Settings.Hermetic != config.HermeticOn {
		e.Notify("steps run here: remote execution needs Linux, observation and SAGGAR_HERMETIC=on")
		return false
	}
	d, _ := w.calls[0].tool.Open()
	_, surveys := d.(driver.Surveyor)
	return surveys && w.sealed && w.plans[0].Uncacheable == "" && len(w.foreign) == 0 &&
		!slices.ContainsFunc(w.outputs, func(output driver.Output) bool { return w.updates(output.Path) })
}

// goAbroad takes a remote slot if the step can use one. It does not block.
func (w *work) goAbroad() bool {
	if !w.abroad.placed && w.held.share == nil && w.travels() {
		w.takeSlot()
	}
	return w.abroad.placed
}

// elsewhere is the step's part of a schedule.Wish.
func (w *work) elsewhere() func() bool {
	if !w.travels() {
		return nil
	}
	return w.takeSlot
}

func (w *work) takeSlot() bool {
	w.abroad.slot = w.engine.Remote.TakeSlot()
	w.abroad.placed = w.abroad.slot
	return w.abroad.slot
}

func (s *Step) releaseSlot() {
	if s.abroad.slot {
		s.abroad.slot = false
		s.engine.Remote.ReleaseSlot()
	}
}

func (s *Step) takeTurn() {
	t := &s.engine.turns
	t.once.Do(func() { t.taken = make(chan struct{}, max(s.engine.Processors, 2)) })
	if !s.abroad.turn {
		t.taken <- struct{}{}
		s.abroad.turn = true
	}
}

func (s *Step) endTurn() {
	if s.abroad.turn {
		s.abroad.turn = false
		<-s.engine.turns.taken
	}
}

// comeHome gives up all that the step holds for a run on a worker.
func (s *Step) comeHome() {
	s.releaseSlot()
	s.endTurn()
	s.abroad.placed = false
}

// makeAnywhere is make, on a worker if the step has a place there.
func (w *work) makeAnywhere(ctx context.Context, key cache.ActionKey, rec *record.Step) (Result, error) {
	if w.abroad.placed {
		defer w.comeHome()
		w.job.Slot.StepAside(ctx)
		// A precompiled header is too large to send.
		w.header, rec.Header = nil, ""
		w.engine.headers.crowd.GoesPlain(w.job.Outputs[0])
		w.headerState.stopLeaving()
	}
	result, err := w.make(ctx, key, rec)
	switch {
	case err != nil || rec.Result != record.Ran:
	case w.abroad.placed:
		rec.Result = record.Remote
		w.engine.Remote.Succeeded()
		w.engine.Budget.Reused(w.job.Outputs[0])
	default:
		w.settleDoubts(ctx, result.Inputs)
	}
	return result, err
}

// settleDoubts draws the lessons of a step that failed on a worker, and not here.
func (w *work) settleDoubts(ctx context.Context, inputs []files.Sighting) {
	name := w.job.Outputs[0]
	if w.abroad.doubt != nil {
		w.engine.Remote.Setback(ctx, name, w.abroad.doubt)
	}
	var needed []files.Probe
	set := files.NewSetIn(w.dir)
	for _, path := range w.abroad.lacked {
		resolved := set.Add(path, files.Presence)
		// Only this machine's own run vouches for a path that a server has named.
		if i := slices.IndexFunc(inputs, func(seen files.Sighting) bool { return seen.Path == resolved }); i >= 0 {
			needed = append(needed, files.Probe{Path: path, Query: inputs[i].Query})
		}
	}
	if len(w.abroad.lacked) > 0 {
		w.remember(needed)
		w.engine.Remote.Warn(ctx, name, fmt.Errorf("its worker lacked %s", w.abroad.lacked[0]))
	}
}
