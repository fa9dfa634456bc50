package runner

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/toolchain/cuda"
)

// leastWaste is the processor time below which a hint would be noise.
const leastWaste = 5 * time.Second

// gpuTime tells whether a build spent most of its time on GPU architectures that
// this machine does not need.
type gpuTime struct {
	mu       sync.Mutex
	total    time.Duration
	compiles []gpuCompile
}

// gpuCompile is a call that compiled a source for several architectures.
type gpuCompile struct {
	step          *plan.Step
	call          int
	architectures int
	cpu           time.Duration
}

// add counts a step that ran here. node is nil for an opaque one.
func (g *gpuTime) add(ctx context.Context, node *plan.Node, cpu time.Duration) {
	var compiles []gpuCompile
	for call := 0; node != nil && !node.Planner.Settings.CUDAArchs.IsSet() && call < len(node.Calls); call++ {
		if all, _ := node.Narrow(ctx, call, nil); len(all.Kept) > 1 {
			compiles = append(compiles, gpuCompile{node.Step, call, len(all.Kept), cpu / time.Duration(len(node.Calls))})
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.total, g.compiles = g.total+cpu, append(g.compiles, compiles...)
}

// wasted reports whether the architectures that would be dropped took most of the
// time. A source's host code is taken to cost as much as one of them.
func (g *gpuTime) wasted(dropped func(gpuCompile) int) bool {
	var waste time.Duration
	for _, c := range g.compiles {
		waste += c.cpu * time.Duration(dropped(c)) / time.Duration(c.architectures+1)
	}
	return waste >= leastWaste && waste > g.total/2
}

// hint returns a line that points to the setting, or "". It is called after the build.
func (g *gpuTime) hint() string {
	if !g.wasted(func(c gpuCompile) int { return c.architectures - 1 }) {
		return ""
	}
	first := g.compiles[0]
	gpus := first.step.Planner.LocalGPUs(first.step.Calls[first.call].Tool.Path)
	dropped := func(c gpuCompile) int {
		narrowed, _ := c.step.Narrow(context.Background(), c.call, gpus)
		return len(narrowed.Dropped)
	}
	if len(gpus) > 0 && !g.wasted(dropped) {
		return ""
	}
	return hintFor(gpus)
}

func hintFor(gpus []cuda.GPU) string {
	const spent = "most of this build's time went to GPU architectures that this machine lacks; "
	if len(gpus) == 0 {
		return spent + "if it is for some GPUs only, name them, as in SAGGAR_CUDA_ARCHS=8.6"
	}
	return spent + "SAGGAR_CUDA_ARCHS=native compiles only what its own need (" + strings.Trim(fmt.Sprint(gpus), "[]") + ")"
}
