// Package engine brings about the outputs of one step. It has the step planned, and
// solves the plan's actions. It needs no manifest and no scheduler.
package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/secret"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/pch"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/engine/remoteexec"
	"github.com/saggar-build/saggar/internal/engine/resultcache"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
)

// Engine is what the steps of one folder share. It is safe for concurrent use.
type Engine struct {
	Planner *plan.Planner
	Results *resultcache.Cache
	Claims  solve.Claims
	// Processes starts commands on this machine.
	Processes action.Executor
	// Processors is the most threads that a command is given.
	Processors int
	// Headers and Workers are nil where there are no precompiled headers, or no server.
	Headers *pch.Headers
	Workers *remoteexec.Workers
	// NoGraphs makes each step one action.
	NoGraphs bool
	// Secrets, if set, returns those of the build so far, and of a node.
	Secrets func(*plan.Node) *secret.Set

	tracker footprint.Tracker
	// scans limits how many steps ask their drivers for the visible roots at once.
	scans     *semaphore.Weighted
	scansOnce sync.Once
	// impatient is set once a step has waited in vain for another build.
	impatient atomic.Bool
}

// Result is what came of a step. After an error it holds as much as was known.
type Result struct {
	// Node is the step's plan. It is nil if Opaque says why the step has none.
	Node   *plan.Node
	Opaque *plan.Opaque
	// Run is nil unless the step's commands ran to their end, and Hit unless its
	// result came from the cache.
	Run    *footprint.Run
	Hit    *resultcache.Hit
	Output *action.Output
	// Actions are all that were solved for it, and Waited is how long they waited.
	Actions []solve.Report
	Waited  time.Duration

	// Key covers all but its undeclared inputs, and Missed says why no result was under
	// it. Uncached says why this run's was not stored.
	Key              digest.Digest
	Missed, Uncached string
	// Bound are the roots whose places the stored result depends on.
	Bound relocate.Mapping
	// Header says what became of a precompiled header.
	Header string

	// Conditions, Inputs and Products are what must stay as it is for a step that
	// succeeded to stay up to date. The inputs were looked at after Since.
	Conditions       plan.Conditions
	Inputs, Products []files.FileState
	Since            time.Time
}

// Failed reports whether the step's commands ran, and failed.
func (r *Result) Failed() bool { return r.Run != nil && r.Run.ExitCode != 0 }

// Run solves a step in the best way that it allows: through its drivers, as a
// script that has opted in, or else as ninja would. An error means that it could
// not be run.
func (e *Engine) Run(ctx context.Context, inv *plan.Invocation, resources solve.Resources) (*Result, error) {
	solver := &solve.Solver{Claims: e.Claims, Resources: resources, Notify: e.Planner.Notify}
	result := &Result{}
	step, err := e.Planner.Recognize(ctx, inv)
	if err == nil {
		result, err = e.solveCommand(ctx, solver, step.Start)
	}
	if err == nil && step.Tail != nil && !result.Failed() {
		err = e.solveTail(ctx, solver, result)
	}
	if _, opaque := errors.AsType[*plan.Opaque](err); opaque && step != nil && !step.IsScript() && e.Planner.AsScript(inv) != nil {
		result, err = e.solveCommand(ctx, solver, e.Planner.AsScript(inv).Plan)
	}
	if opaque, ok := errors.AsType[*plan.Opaque](err); ok {
		narrowed, conditions := e.Planner.ForChosenGPUs(ctx, inv, step)
		result, err = e.solveOpaque(ctx, solver, narrowed)
		result.Opaque, result.Conditions = opaque, conditions
	}
	result.Actions, result.Waited = solver.Reports, solver.Waited
	return result, err
}
