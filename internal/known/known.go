// Package known runs the steps that a driver understands: it makes each one
// exact, looks for its result in the cache, and otherwise runs it sealed and
// learns what it touched.
package known

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/budget"
	"github.com/saggar-build/saggar/internal/cache"
	"github.com/saggar-build/saggar/internal/claim"
	"github.com/saggar-build/saggar/internal/config"
	"github.com/saggar-build/saggar/internal/drivers"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/relocate"
	"github.com/saggar-build/saggar/internal/remote"
	"github.com/saggar-build/saggar/internal/sandbox"
	"github.com/saggar-build/saggar/internal/secret"
	"github.com/saggar-build/saggar/toolchain"
)

// Engine is what the known steps of one build folder share.
type Engine struct {
	Settings config.Settings
	// Env is the caller's environment.
	Env []string
	// Dir is the build folder's real path.
	Dir string
	// Roots returns the folders to relocate.
	Roots func() relocate.Mapping
	// Unalias replaces the names of phony steps by the files that they stand for.
	Unalias func(paths []string) []string
	// Lock, if not nil, names the only tools that may be used.
	Lock *toolchain.Lock

	Drivers  *drivers.Registry
	Cache    *cache.Cache
	Claims   *claim.Table
	Reader   *files.Reader
	Executor action.Executor
	// Remote is nil if no server is named.
	Remote *remote.Client
	Budget *budget.Budget
	// Processors is the most threads that a command is given.
	Processors int
	Features   func() sandbox.Features
	// Secrets returns those of the build so far, and of a step.
	Secrets func(*record.Step) *secret.Set
	// Notify prints a line, unless it has been printed already.
	Notify func(line string)

	// evaluated holds the present values of conditions.
	evaluated sync.Map
	// obstacles holds what is known to keep tools and commands from being observed.
	obstacles sync.Map
	// folders holds, by real path, the stamps that noteFolders took.
	folders sync.Map
	// unmarked holds the digests of private content that the cache could not note.
	unmarked sync.Map
	// impatient is set once a step has waited in vain for another build.
	impatient atomic.Bool
	surveys   surveys
	turns     turns
	headers   headers
	// scans limits how many steps ask their drivers for the visible roots at once.
	scans     chan struct{}
	scansOnce sync.Once
	// namedRoots holds, for a files.Entry, the roots that its content spells out.
	namedRoots sync.Map
}

// Opaque is the error of a step that must run as ninja would run it.
type Opaque struct {
	Reason string
	// Transient is set when the step may well be known next time, as when a
	// plugin has failed.
	Transient bool
}

func (o *Opaque) Error() string { return o.Reason }

// Result is what came of a known step, beyond what its record holds.
type Result struct {
	Output *action.Output
	// Conditions, Inputs and Products are what must stay as it is for a step
	// that succeeded to stay up to date. The inputs were looked at after Since.
	Conditions Conditions
	Inputs     []files.Sighting
	Products   []files.Sighting
	Since      time.Time
}
