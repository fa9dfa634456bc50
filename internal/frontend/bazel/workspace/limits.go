package workspace

import (
	"context"
	"fmt"
	"runtime/metrics"
	"sync"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// The limits on one file, its macros included. docs/build-files.md states them.
const (
	maxFileSize = 16 << 20
	maxSteps    = 20_000_000
	maxMemory   = 512 << 20
	maxDuration = time.Minute
	// maxLength bounds range() and repetition, which can ask for any amount of
	// memory in a single step.
	maxLength    = 10_000_000
	maxTerms     = 10_000
	maxLoadDepth = 200
)

// TooMuchMemory is why an evaluation that passes the limit is stopped.
var TooMuchMemory = fmt.Sprintf("it needs more than the limit of %dM of memory", maxMemory>>20)

// guard stops an evaluation that takes too much memory or time, or that the
// user interrupted. Counting steps is not enough: forty can double a string to
// a terabyte.
type guard struct {
	stop       func()
	supervisor Supervisor

	mu sync.Mutex
	// running are the threads in progress: each is loading the next.
	running []*watched
}

type watched struct {
	thread *starlark.Thread
	began  time.Time
	// memory is what was in use when it began.
	memory uint64
}

func startGuard(ctx context.Context, supervisor Supervisor) *guard {
	done := make(chan struct{})
	g := &guard{stop: sync.OnceFunc(func() { close(done) }), supervisor: supervisor}
	go func() {
		ticker := time.NewTicker(5 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				if ctx.Err() != nil {
					g.cancel("interrupted")
				}
				g.check()
			}
		}
	}()
	return g
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}

func (g *guard) check() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.running) == 0 {
		return
	}
	w := g.running[len(g.running)-1]
	var reason string
	switch {
	case memoryInUse() > w.memory+maxMemory:
		reason = TooMuchMemory
	case time.Since(w.began) > maxDuration:
		reason = fmt.Sprintf("it ran for longer than the limit of %v", maxDuration)
	default:
		return
	}
	if g.supervisor != nil {
		g.supervisor.Abort(reason)
	}
	w.thread.Cancel(reason)
}

// enter puts a thread under the limits, until leave.
func (g *guard) enter(thread *starlark.Thread) error {
	// With a maximum of one, this is called at each call and each turn of a loop.
	thread.SetMaxExecutionSteps(1)
	thread.OnMaxSteps = func(thread *starlark.Thread) {
		if thread.Steps >= maxSteps {
			thread.Cancel(fmt.Sprintf("it took more than the limit of %d steps", maxSteps))
		} else if g.supervisor != nil {
			g.supervisor.Step(g.place)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.running) >= maxLoadDepth {
		return fmt.Errorf("loads are nested deeper than the limit of %d", maxLoadDepth)
	}
	g.running = append(g.running, &watched{thread: thread, began: time.Now(), memory: memoryInUse()})
	return nil
}

func (g *guard) leave() {
	if g.supervisor != nil {
		g.check()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running = g.running[:len(g.running)-1]
}

// cancel stops the evaluation in progress.
func (g *guard) cancel(reason string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.running) > 0 {
		g.running[len(g.running)-1].thread.Cancel(reason)
	}
}

func limitedRange(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	r, err := starlark.Call(thread, starlark.Universe["range"], args, kwargs)
	if err == nil && starlark.Len(r) > maxLength {
		return nil, fmt.Errorf("range: longer than the limit of %d", maxLength)
	}
	return r, err
}

// factorName is a function that no file can name, as it is not an identifier.
const factorName = "*"

// limitRepetition rewrites x * y so that y is a factor, since the interpreter
// has no hook for its operators.
func limitRepetition(node syntax.Node) {
	wrap := func(y syntax.Expr, at syntax.Position) syntax.Expr {
		return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: factorName}, Lparen: at, Args: []syntax.Expr{y}, Rparen: at}
	}
	switch n := node.(type) {
	case *syntax.BinaryExpr:
		if n.Op == syntax.STAR {
			n.Y = wrap(n.Y, n.OpPos)
		}
	case *syntax.AssignStmt:
		if n.Op == syntax.STAR_EQ {
			n.RHS = wrap(n.RHS, n.OpPos)
		}
	}
}

// factor is the right operand of a multiplication.
type factor struct{ starlark.Value }

func newFactor(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	return factor{args[0]}, nil
}

func (f factor) Binary(op syntax.Token, x starlark.Value, _ starlark.Side) (starlark.Value, error) {
	if magnitude(x)*magnitude(f.Value) > maxLength && max(starlark.Len(x), starlark.Len(f.Value)) > 0 {
		return nil, fmt.Errorf("repetition: longer than the limit of %d", maxLength)
	}
	product, err := starlark.Binary(op, x, f.Value)
	if n, ok := product.(starlark.Int); ok && n.BigInt().BitLen() > 1<<16 {
		return nil, fmt.Errorf("product: longer than the limit of %d bits", 1<<16)
	}
	return product, err
}

// magnitude is a number's value, or a sequence's length.
func magnitude(v starlark.Value) float64 {
	if n, ok := starlark.AsFloat(v); ok {
		return n
	}
	return float64(starlark.Len(v))
}
