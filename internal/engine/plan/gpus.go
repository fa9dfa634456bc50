package plan

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/cuda"
)

const gpusVariable = "SAGGAR_CUDA_ARCHS"

// LocalGPUs returns this machine's, which it finds out once for each compiler.
func (p *Planner) LocalGPUs(compiler string) []cuda.GPU {
	find, _ := p.evaluated.LoadOrStore([...]string{"local GPUs", compiler}, sync.OnceValue(func() []cuda.GPU {
		return cuda.LocalGPUs(context.Background(), compiler, p.Env)
	}))
	return find.(func() []cuda.GPU)()
}

// chosenGPUs returns those that the build is for, or nil if it is for all.
func (p *Planner) chosenGPUs(compiler string) []cuda.GPU {
	chosen := p.Settings.CUDAArchs
	if !chosen.Native {
		return chosen.GPUs
	}
	local := p.LocalGPUs(compiler)
	if len(local) == 0 {
		p.Notify("warning: " + gpusVariable + " says native, but no GPU was found, so nvcc compiles for every architecture that its commands name; name the GPUs instead, as in " + gpusVariable + "='8.6;9.0'")
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(chosen.GPUs, local))))
}

// Narrow asks what one call would be for some GPUs only. The error is
// driver.ErrUnsupported if the tool compiles for none.
func (s *Step) Narrow(ctx context.Context, call int, gpus []cuda.GPU) (driver.Narrowed, error) {
	c := &s.Calls[call]
	narrower, ok := c.Driver().(driver.Narrower)
	if !ok {
		return driver.Narrowed{}, driver.ErrUnsupported
	}
	request := driver.NarrowRequest{Tool: c.Tool.Tool, Command: driver.Command{Args: c.Args, Dir: s.Dir, Env: s.callerEnv()}}
	for _, gpu := range gpus {
		request.GPUs = append(request.GPUs, int(gpu))
	}
	return narrower.Narrow(ctx, request)
}

// PlanForChosenGPUs is Plan for the GPUs that the build is for.
func (s *Step) PlanForChosenGPUs(ctx context.Context) (*Node, error) {
	return s.forChosenGPUs(ctx).Plan(ctx)
}

// forChosenGPUs returns the step as it is to run: without the device code that the
// build's GPUs do not need.
func (s *Step) forChosenGPUs(ctx context.Context) *Step {
	narrow, inv := *s, *s.Invocation
	narrow.Invocation, narrow.Calls = &inv, slices.Clone(s.Calls)
	var env []string
	shareEnv := true
	for i, c := range s.Calls {
		// Without GPUs first, so that only a GPU compiler has the machine's looked for.
		answer, err := s.Narrow(ctx, i, nil)
		if errors.Is(err, driver.ErrUnsupported) {
			continue
		}
		narrow.gpuCompilers = append(narrow.gpuCompilers, c.Tool.Path)
		gpus := s.Planner.chosenGPUs(c.Tool.Path)
		if len(gpus) == 0 {
			continue
		}
		if err == nil {
			answer, err = s.Narrow(ctx, i, gpus)
		}
		if err != nil {
			answer = driver.Narrowed{Note: err.Error()}
		}
		if answer.Note != "" {
			s.Planner.keepsArchitectures(answer.Note)
		}
		if len(answer.Args) > 0 {
			narrow.Calls[i].Args = answer.Args
		}
		for _, path := range answer.Inputs {
			inv.Inputs = append(slices.Clip(inv.Inputs), toolchain.Abs(s.Dir, path))
		}
		shareEnv = shareEnv && (len(narrow.gpuCompilers) == 1 || slices.Equal(env, answer.Env))
		env = answer.Env
	}
	switch {
	case narrow.gpuCompilers == nil:
		return s
	case !shareEnv:
		s.Planner.keepsArchitectures("its calls would need different variables")
		narrow.Invocation, narrow.Calls = s.Invocation, s.Calls
	case env != nil:
		narrow.assignments = toolchain.Setenv(s.assignments, env...)
	}
	return &narrow
}

func (p *Planner) keepsArchitectures(reason string) {
	p.Notify(fmt.Sprintf("in spite of %s, a command keeps all its GPU architectures: %s", gpusVariable, reason))
}

// gpuConditions hold while the build is for the same GPUs.
func (s *Step) gpuConditions() (conditions Conditions) {
	for _, compiler := range slices.Compact(slices.Clone(s.gpuCompilers)) {
		value := s.Planner.evaluate(onGPUs, gpusVariable, compiler)
		conditions += Conditions(strings.Join([]string{onGPUs, gpusVariable, compiler, value, ""}, "\x00"))
	}
	return conditions
}

// ForChosenGPUs narrows an opaque step, whose device link must match the objects of
// known ones. step is as much as was recognized, or nil. It returns what to run, and
// the conditions under which that stays up to date.
func (p *Planner) ForChosenGPUs(ctx context.Context, inv *Invocation, step *Step) (*Invocation, Conditions) {
	if step == nil || !cuda.MentionsCompiler(inv.Command) {
		return inv, ""
	}
	narrow := step.forChosenGPUs(ctx)
	if !p.Settings.CUDAArchs.IsSet() {
		return inv, narrow.gpuConditions()
	}
	line, ok := step.lineWith(narrow)
	if !ok || narrow.gpuCompilers == nil {
		p.keepsArchitectures("it runs nvcc through a shell or a program that Saggar does not follow")
		return inv, narrow.gpuConditions()
	}
	narrowed := *inv
	narrowed.Command = line
	return &narrowed, narrow.gpuConditions()
}

// lineWith writes the step's command again, with another's arguments in its calls.
func (s *Step) lineWith(narrow *Step) (line string, ok bool) {
	if slices.EqualFunc(s.Calls, narrow.Calls, func(a, b Call) bool { return slices.Equal(a.Args, b.Args) }) {
		return s.Invocation.Command, true
	}
	chain, err := shell.Parse(s.Invocation.Command, s.Planner.newStep(s.Invocation).PWD, s.Planner.Env)
	if err != nil {
		return "", false
	}
	var commands [][]string
	next := 0
	for i, part := range chain.Calls {
		if next == len(s.Calls) && i < len(chain.Calls)-1 && len(chain.Variables) > 0 {
			// What follows the calls is unknown, and may set a variable for a later part.
			return "", false
		}
		if next < len(s.Calls) {
			// Launchers may come first.
			if at := len(part.Args) - len(s.Calls[next].Args) + 1; at > 0 && slices.Equal(part.Args[at:], s.Calls[next].Args[1:]) {
				part = shell.Call{Env: narrow.assignments, Args: slices.Concat(part.Args[:at], narrow.Calls[next].Args[1:])}
				next++
			}
		}
		if len(part.Env) > 0 {
			if runtime.GOOS == "windows" {
				return "", false
			}
			part.Args = slices.Concat([]string{"env"}, part.Env, part.Args)
		}
		commands = append(commands, part.Args)
	}
	return shell.Join(commands...), next == len(s.Calls)
}
