// Package footprint works out what a run of a command read, sought and wrote, and
// whether its inputs held still meanwhile.
package footprint

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain"
)

// Tracker is what the runs of one build share. The zero value is ready, and it is
// safe for concurrent use.
type Tracker struct {
	// folders holds, by real path, the stamps that NoteFolders took.
	folders sync.Map
	// namedRoots holds, for a namedKey, the roots that a file's content spells out.
	namedRoots sync.Map
}

// Run is one execution of a node, with its drivers' accounts.
type Run struct {
	*action.Outcome
	// Action is as it ran, and Prepared are the files that were written for it.
	Action   *action.Action
	Prepared []driver.File
	// Scratch is the real path of its private folder, which is gone by now.
	Scratch string
	// Started is the time since which the inputs must have held still.
	Started time.Time
	// Threads, if not 0, is how many its command was given by a last argument.
	Threads int
	Remote  bool

	// Uncacheable says why its result must not be stored, and Unaccounted why a
	// driver gave no account.
	Uncacheable, Unaccounted string
	// Bound and Killed are as in a driver.Account.
	Bound, Killed bool
	visible       []driver.Root
	// Dated are the absolute paths of the files whose times are in its outputs.
	Dated []string
	// Patterns are as in a driver.Account.
	Patterns []string
	// used and sourceFiles are as in a driver.Account.
	used, sourceFiles []string
	// reads, absent and writes are absolute.
	reads, absent, writes []string
}

// Executor brings about a node's outputs. Whichever way it does that, the Run is
// what the plain command's would have been. Any but the plain executor may give up
// with a *solve.Declined.
type Executor interface {
	Run(ctx context.Context, node *plan.Node, grant *solve.Grant) (*Run, error)
}

// LoaderCache changes with every package installed. The libraries that it leads to
// are tracked themselves.
const LoaderCache = "/etc/ld.so.cache"

// IsUntracked reports whether a clean path is the running system's.
func IsUntracked(path string) bool {
	return files.IsKernels(path) || path == "/dev/shm" || path == LoaderCache
}

// Ignores reports whether a path is the run's own, or untracked.
func (r *Run) Ignores(path string) bool { return files.Within(path, r.Scratch) || IsUntracked(path) }

// OpenedDescriptor reports whether the run tried to read standard input, or an inherited
// descriptor, by its path. A step is given neither.
func (r *Run) OpenedDescriptor() bool {
	return slices.ContainsFunc(r.Accesses, func(access action.Access) bool {
		folder, name := filepath.Split(access.Path)
		isNumbered := name != "" && (folder == "/dev/fd/" || folder == "/proc/self/fd/")
		return access.Use&action.Read != 0 && (isNumbered || access.Path == "/dev/stdin")
	})
}

// Account asks the driver of one call what it did. planned and env are as it ran.
func (r *Run) Account(ctx context.Context, n *plan.Node, call int, planned driver.Plan, env []string) {
	if n.Part != "" {
		// The driver accounts for the whole step, and by then this is stored.
		if !clockUnread(r.Accesses, env) {
			r.Uncacheable = cmp.Or(r.Uncacheable, "its action "+n.Part+" may have read the clock")
		}
		return
	}
	if r.OpenedDescriptor() {
		r.Uncacheable = cmp.Or(r.Uncacheable, "it opened standard input or another descriptor by its path")
	}
	printed, whole := r.Output.Bytes()
	planned.UnknownCode = cmp.Or(planned.UnknownCode, n.UnknownCode)
	request := driver.AccountRequest{
		Tool: n.Calls[call].Tool.Tool, Plan: planned, Command: driver.Command{Args: planned.Args, Dir: n.Dir, Env: env},
		Scratch: r.Scratch, ExitCode: r.ExitCode, Output: printed, Observed: n.Observe && (r.Observed || r.ExitCode != 0),
	}
	if planned.Relocated {
		request.Roots = n.Roots
	}
	for _, access := range r.Accesses {
		if access.Found && access.Use&(action.Read|action.Written) == action.Read && !r.Ignores(access.Path) {
			request.Reads = append(request.Reads, access.Path)
		}
	}
	request.ClockUnread = request.Observed && planned.Source != "" && clockUnread(r.Accesses, env)
	d, err := n.Calls[call].Tool.Open()
	var account driver.Account
	if err == nil {
		account, err = d.Account(ctx, request)
	}
	if err != nil {
		r.Unaccounted = n.Planner.DriverFailed(err).Reason
		account.Uncacheable = r.Unaccounted
	}
	absolute := func(paths, more []string) []string {
		for _, path := range more {
			if path = toolchain.Abs(n.Dir, path); !r.Ignores(path) {
				paths = append(paths, path)
			}
		}
		return paths
	}
	r.reads, r.absent, r.writes = absolute(r.reads, account.Reads), absolute(r.absent, account.Absent), absolute(r.writes, account.Writes)
	r.Patterns = absolute(r.Patterns, account.Patterns)
	for _, pattern := range r.Patterns {
		// One that came while the step ran is then noticed.
		r.absent = append(r.absent, files.Matching(pattern)...)
	}
	r.Dated, r.Uncacheable = absolute(r.Dated, account.Dated), cmp.Or(r.Uncacheable, account.Uncacheable)
	r.visible, r.Bound, r.Killed = append(r.visible, account.Visible...), r.Bound || account.Bound, r.Killed || account.Killed
	r.used, r.sourceFiles = append(r.used, account.Used...), absolute(r.sourceFiles, account.SourceFiles)
	if account.Rewritten && whole {
		r.Output = r.Output.Rewritten(account.Output)
	}
}
