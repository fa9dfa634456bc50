package actiongraph

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
)

// state is where a task is on its path:
//
//	pending → running → done
//	  ↓ ↑ ↖               ↑
//	guessing → guessed ───┘
type state uint8

const (
	pending state = iota
	running
	// guessing is running the Early command, and guessed is waiting to check its guess.
	guessing
	guessed
	done
)

// task is an action of the graph, with real paths.
type task struct {
	driver.GraphAction
	index int
	needs []*task

	state state
	// triedEarly is set once its Early command has been started.
	triedEarly bool
	// cancel ends its work.
	cancel func()
	result result
}

// result is what came of a task.
type result struct {
	exitCode   int
	output     *action.Output
	peakMemory int64
	accesses   []action.Access
	inodes     map[string]uint64
	// reports are for the record.
	reports []solve.Report
}

func (x *execution) addTasks() error {
	for i, a := range x.graph.Actions {
		t := &task{GraphAction: plan.PlaceAction(a, x.shared), index: i, cancel: func() {}}
		t.Cached = t.Cached && x.node.Uncacheable == ""
		for _, input := range t.Inputs {
			t.needs = append(t.needs, x.writers[input])
		}
		outside := slices.ContainsFunc(t.Outputs, func(o driver.Output) bool { return !files.Within(o.Path, x.shared) })
		switch {
		case t.Name == "", (len(t.Args) == 0) == (t.Transform == ""), slices.Contains(t.needs, nil), outside && (t.Cached || t.Transform != "" || t.Early != nil),
			t.Early != nil && (len(t.Early.Args) == 0 || !slices.Contains(t.Inputs, t.Early.Input)),
			slices.ContainsFunc(t.KeyedBy, func(path string) bool { return !slices.Contains(t.Inputs, path) }),
			slices.ContainsFunc(t.Outputs, func(o driver.Output) bool { return x.writers[o.Path] != nil }):
			err := fmt.Errorf("the %s driver planned the action %q wrongly", x.node.Calls[0].Tool.Driver, t.Name)
			x.node.Planner.Notify(err.Error() + ", so its commands run whole")
			return err
		case outside:
			t.needs = slices.Clone(x.tasks)
		}
		for _, output := range t.Outputs {
			x.writers[output.Path] = t
		}
		x.tasks = append(x.tasks, t)
	}
	return nil
}

// isReady reports whether all that it needs is done, but for one task.
func (t *task) isReady(but *task) bool {
	return t.state == pending && !slices.ContainsFunc(t.needs, func(need *task) bool { return need.state != done && need != but })
}

// early returns the action that the Early command is.
func (t *task) early() driver.GraphAction {
	a := t.GraphAction
	without := func(paths []string) []string {
		return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == t.Early.Input })
	}
	a.Args, a.Inputs, a.KeyedBy, a.Outputs = t.Early.Args, without(a.Inputs), without(a.KeyedBy), append(slices.Clip(a.Outputs), driver.Output{Path: t.Early.Guess})
	return a
}

// checkGuess compares the guess with the real file, which must be there.
func (t *task) checkGuess() (made, right bool) {
	guess, _ := os.ReadFile(t.Early.Guess)
	actual, err := os.ReadFile(t.Early.Input)
	return len(guess) > 0, err == nil && len(guess) > 0 && bytes.Equal(guess, actual)
}

// perform does a task, or its Early command. An error gives up the graph.
func (x *execution) perform(ctx context.Context, t *task, early bool, solver *solve.Solver) (result, error) {
	switch {
	case t.Transform != "":
		request := driver.TransformRequest{Transform: t.Transform, Inputs: t.Inputs, Roots: x.node.Roots}
		for _, output := range t.Outputs {
			request.Outputs = append(request.Outputs, output.Path)
		}
		_, err := x.splitter.Transform(ctx, request)
		return result{}, err
	case early:
		return x.solve(ctx, solver, &part{GraphAction: t.early()})
	case t.Early != nil && t.Cached && !t.triedEarly:
		// An earlier build may have run it early.
		if r, err := x.solve(ctx, solver, &part{GraphAction: t.early(), lookUpOnly: true}); err == nil {
			if _, right := t.checkGuess(); right {
				return r, nil
			}
		}
	}
	return x.solve(ctx, solver, &part{GraphAction: t.GraphAction})
}
