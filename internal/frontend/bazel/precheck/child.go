package precheck

import (
	"context"
	"encoding/gob"
	"io"
	"os"
	"runtime/debug"
	"sync"

	"github.com/saggar-build/saggar/internal/frontend/bazel"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
)

const (
	// interval is the number of steps between reports.
	interval = 1 << 15
	// maxStack is far more than the deepest chain of dependencies takes.
	maxStack = 128 << 20
)

// childInput is the child's standard input, in gob.
type childInput struct {
	Request bazel.Request
	// TraceFrom is the step from which each new place is reported.
	TraceFrom uint64
}

// report is how far the child has come. Its standard output is a series of them.
type report struct {
	Steps uint64
	// Place and Calls are the text before and after a message about that step.
	Place, Calls string
	// Stopped is the limit that it passed.
	Stopped string
	// Inputs are given once it has come to its end, with a graph or an error.
	Inputs inputs
}

// Serve is the child's work. Equip gives the request its tools.
func Serve(ctx context.Context, equip func(*bazel.Request)) error {
	debug.SetMaxStack(maxStack)
	c := &child{out: gob.NewEncoder(os.Stdout)}
	if err := gob.NewDecoder(os.Stdin).Decode(&c.childInput); err != nil {
		return err
	}
	var seen inputs
	req := c.Request
	req.Messages, req.Supervisor, req.DryRun, req.NoCommands = io.Discard, c, true, true
	req.OnInput = func(name string, data []byte) error {
		seen.add(name, data)
		return nil
	}
	equip(&req)
	// The parent comes to the same error, after what the files print.
	_, _ = bazel.Load(ctx, req)
	c.send(func(r *report) { r.Inputs = seen })
	return nil
}

type child struct {
	childInput
	steps uint64

	mu   sync.Mutex
	last report
	out  *gob.Encoder
}

// send reports a change. The parent keeps only the last report.
func (c *child) send(change func(*report)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.last)
	if c.out.Encode(c.last) != nil || c.last.Stopped != "" {
		os.Exit(1)
	}
}

// Step implements workspace.Supervisor.
func (c *child) Step(stack func() workspace.Stack) {
	c.steps++
	due := c.steps%interval == 0
	if !due && c.steps < c.TraceFrom {
		return
	}
	if place, calls := stack().Describe(); place != "" && (due || place != c.last.Place || calls != c.last.Calls) {
		c.send(func(r *report) { r.Steps, r.Place, r.Calls = c.steps, place, calls })
	}
}

// Abort implements workspace.Supervisor.
func (c *child) Abort(reason string) { c.send(func(r *report) { r.Stopped = reason }) }
