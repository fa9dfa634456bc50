// Package plan makes a step exact: which tools it runs, with which arguments and
// environment, and what it is known to read and write. It runs no command of the
// build, and knows no scheduler.
package plan

import (
	"context"
	"sync"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/registry"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
	"github.com/saggar-build/saggar/toolchain"
)

// Planner plans the steps of one folder. It is safe for concurrent use.
type Planner struct {
	Settings config.Settings
	// Env is the caller's environment.
	Env []string
	// Dir is the build folder's real path.
	Dir string
	// Roots returns the folders to relocate in every step.
	Roots func() relocate.Mapping
	// Unalias replaces the names of phony steps by the files that they stand for.
	Unalias func(paths []string) []string
	// Lock, if not nil, names the only tools that may be used.
	Lock *toolchain.Lock
	// KeepsOutputs leaves old outputs to the tool, which may keep them when it fails.
	KeepsOutputs bool

	Drivers  Drivers
	Memo     files.Memo
	Reader   *files.Reader
	Features func() sandbox.Features
	// Notify prints a line, unless it has been printed already.
	Notify func(line string)

	finder relocate.Finder
	// evaluated holds the present values of conditions.
	evaluated sync.Map
	// listings holds, by path, the folders that searches have listed.
	listings sync.Map
	// hideNames holds mayHideName, by digest.
	hideNames sync.Map
	// obstacles holds what is known to keep tools and commands from being observed.
	obstacles sync.Map
}

// Drivers says which tool a program is.
type Drivers interface {
	ClaimsCommand(args []string) (bool, error)
	Identify(ctx context.Context, path string, env []string) (*registry.Tool, error)
}

// Invocation is a step as a front end wrote it. Only Command is needed. Relative
// paths start from the Planner's folder.
type Invocation struct {
	// Command is a line for the shell, and Rule names the steps that are like it.
	Command, Rule              string
	Inputs, OrderOnly, Outputs []string
	// Earlier, if set, returns the real paths that the step wrote last time. It is
	// asked only about a step that is known.
	Earlier func() []string
	// ResponseFile is on disk, and holds ResponseContent.
	Depfile, ResponseFile, ResponseContent string
	// Restat, Generator and Console are as in ninja. Hermetic opts in to being
	// known, and ListsHeaders is set if the step reports the headers that it read.
	Restat, Generator, Console, Hermetic, ListsHeaders bool
	// WithholdsNamed keeps a Hermetic step from the variables that its command only names.
	WithholdsNamed bool
}

// Name is the first output, or else the command.
func (inv *Invocation) Name() string {
	if len(inv.Outputs) == 0 {
		return inv.Command
	}
	return inv.Outputs[0]
}

// Opaque is the error of a step that must run as ninja would run it.
type Opaque struct {
	Reason string
	// Transient is set when the step may well be known next time, as when a
	// plugin has failed.
	Transient bool
	// RunsNoOutput is set for a step of nothing but file utilities.
	RunsNoOutput bool
}

func (o *Opaque) Error() string { return o.Reason }
