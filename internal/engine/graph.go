package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
)

// graph is a footprint.Executor that solves the actions into which a driver has
// split a command. Each has its own key, memory and stored result.
type graph struct {
	engine   *Engine
	solver   *solve.Solver
	declined bool
}

// accepts takes observation, since no driver accounts for a single action.
func (g *graph) accepts(n *plan.Node) bool {
	return !g.declined && len(n.Plans) == 1 && len(n.Plans[0].Actions) > 0 &&
		n.Observe && n.Sealed && n.Uncacheable == "" && n.Planner.Settings.Hermetic == config.HermeticOn
}

// Run declines if any action fails, so that a failure, with its messages and its
// replay, is always the plain command's.
func (g *graph) Run(ctx context.Context, n *plan.Node, _ *solve.Grant) (*footprint.Run, error) {
	g.declined = true
	shared, err := n.Planner.NewScratch()
	if err != nil {
		return nil, &solve.Declined{}
	}
	defer os.RemoveAll(shared)
	whole := plan.Place(n.Plans[0], shared)
	run := &footprint.Run{
		Outcome: &action.Outcome{Ran: 1, Observed: true, Output: action.NewOutput(nil)},
		Action:  &action.Action{Commands: slices.Clone(n.Commands), Env: plan.InScratch(n.Env.All, shared), Offline: true},
		// A stored action does not say how it spelled its paths. In another folder the
		// actions are looked up one by one.
		Prepared: whole.Files, Scratch: shared, Started: time.Now(), Bound: true,
	}
	run.Action.Commands[0].Args = whole.Args
	err = plan.WriteFiles(whole.Files)
	for i := 0; i < len(whole.Actions) && err == nil; i++ {
		var part *Result
		part, err = g.engine.solveCommand(ctx, g.solver, func(context.Context) (*plan.Node, error) { return n.Split(whole.Actions[i], shared) })
		if err == nil {
			err = join(run, part)
		}
		part.Output.Close()
	}
	if err != nil {
		run.Output.Close()
		if errors.Is(err, solve.ErrWithdrawn) {
			return nil, err
		}
		return nil, &solve.Declined{}
	}
	run.Account(ctx, n, 0, whole, run.Action.Env)
	return run, nil
}

// join adds what an action printed and touched to the whole step's run.
func join(run *footprint.Run, part *Result) error {
	if part.Failed() || part.Run != nil && !part.Run.Observed {
		return errors.New("it failed, or was not observed")
	}
	run.Uncacheable = cmp.Or(run.Uncacheable, part.Uncached)
	uses := [...]action.Use{files.Presence: action.Looked, files.Content: action.Read, files.Names: action.Listed}
	for _, input := range part.Inputs {
		run.Accesses = append(run.Accesses, action.Access{Path: input.Path, Use: uses[input.Query], Found: input.Kind != files.Absent})
	}
	for _, product := range part.Products {
		run.Accesses = append(run.Accesses, action.Access{Path: product.Path, Use: action.Written})
	}
	_, err := part.Output.WriteTo(run.Output)
	return err
}
