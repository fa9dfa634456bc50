// Package remoteexec runs a node's compile on a worker, and races that with a run
// on this machine.
package remoteexec

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/exec/remote"
)

// Workers is what the steps of one build share about remote execution.
type Workers struct {
	Client *remote.Client
	// Processes runs commands on this machine.
	Processes action.Executor

	// turns bounds the steps that prepare or take in remote work, which have no job.
	// So the first are on their way while the rest wait.
	turns *semaphore.Weighted
	// trials holds, for each trial command, a function that gives what it touched.
	trials sync.Map

	mu sync.Mutex
	// overlooked holds, for each tool, what its steps needed and no survey found.
	overlooked map[digest.Digest][]files.Probe
}

// NewWorkers prepares to use a server.
func NewWorkers(client *remote.Client, processes action.Executor, processors int) *Workers {
	return &Workers{
		Client: client, Processes: processes,
		turns: semaphore.NewWeighted(int64(max(processors, 2))), overlooked: map[digest.Digest][]files.Probe{},
	}
}

// Remote is one step's use of the Workers, which may be nil.
type Remote struct {
	Workers *Workers
	// MayBeSent reports whether files can leave this machine.
	MayBeSent func([]files.FileState) bool

	// placed is set while the step is meant for a worker, and slot while it holds
	// its place there. turn is set while it has a turn at this machine's processors.
	placed, slot, turn bool
	// declined is set once it has been decided that the step runs here.
	declined bool
	// failure is one on a worker. It is the step's own if it fails here too.
	failure error
	// lacked are the paths that the step sought in vain on a worker.
	lacked []string
}

// Accepts reports whether a node may be offered to a worker.
func (r *Remote) Accepts(n *plan.Node) bool {
	if r.Workers == nil || !r.Workers.Client.Executes() || r.declined || len(n.Calls) != 1 || n.Plans[0].Kind != driver.Compile {
		return false
	}
	if runtime.GOOS != "linux" || !n.Observe || n.Planner.Settings.Hermetic != config.HermeticOn {
		n.Planner.Notify("steps run here: remote execution needs Linux, observation and SAGGAR_HERMETIC=on")
		return false
	}
	_, surveys := n.Calls[0].Driver().(driver.Surveyor)
	return surveys && n.Sealed && n.Plans[0].Uncacheable == "" && len(n.Foreign) == 0 && !n.UpdatesAny()
}

// Place takes a place on the workers if one is free. It does not block.
func (r *Remote) Place() bool {
	if !r.placed {
		r.slot = r.Workers.Client.TakeSlot()
		r.placed = r.slot
	}
	return r.placed
}

// Placed reports whether the step has one.
func (r *Remote) Placed() bool { return r.placed }

// Release gives up all that the step holds for a run on a worker.
func (r *Remote) Release() {
	r.releaseSlot()
	r.endTurn()
	r.placed = false
}

func (r *Remote) releaseSlot() {
	if r.slot {
		r.slot = false
		r.Workers.Client.ReleaseSlot()
	}
}

func (r *Remote) takeTurn() {
	if !r.turn {
		r.turn = r.Workers.turns.Acquire(context.Background(), 1) == nil
	}
}

func (r *Remote) endTurn() {
	if r.turn {
		r.turn = false
		r.Workers.turns.Release(1)
	}
}

// PassedHere is told the inputs of a step that has succeeded on this machine. If it
// had failed on a worker, that counts against the workers, and the files that the
// worker lacked go along with the tool's later steps.
func (r *Remote) PassedHere(ctx context.Context, n *plan.Node, inputs []files.FileState) {
	if r.failure != nil {
		r.Workers.Client.NoteFailure(ctx, n.Name, r.failure)
	}
	if len(r.lacked) == 0 {
		return
	}
	var needed []files.Probe
	set := files.NewSetIn(n.Dir)
	for _, path := range r.lacked {
		resolved := set.Add(path, files.Presence)
		// Only this machine's own run shows that a path which a server has named is needed.
		if i := slices.IndexFunc(inputs, func(seen files.FileState) bool { return seen.Path == resolved }); i >= 0 {
			needed = append(needed, files.Probe{Path: path, Query: inputs[i].Query})
		}
	}
	r.Workers.remember(n, needed)
	r.Workers.Client.Warn(ctx, n.Name, fmt.Errorf("its worker lacked %s", r.lacked[0]))
}
