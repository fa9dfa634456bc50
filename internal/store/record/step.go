// Package record keeps what every build did, in the user's home, where it
// outlives the build folder.
package record

import (
	"cmp"
	"regexp"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/secret"
)

// Result is how a step ended.
type Result string

// The results.
const (
	Ran    Result = "ran"
	Cached Result = "cached"
	Remote Result = "remote"
	Failed Result = "failed"
)

// MissedUnrelocated is the Missed of a step that was to be relocated, and cannot be.
const MissedUnrelocated = "nothing is cached for it in this folder, and its command cannot be relocated"

// MissedBound is the Missed of a relocated step whose cached results hold their folders.
const MissedBound = "its cached results depend on their folder's path, and none is for this folder and these files"

// Tracking is where a step's list of inputs came from.
type Tracking string

// The sources of inputs.
const (
	// Declared inputs are only those that the front end named.
	Declared Tracking = "declared"
	// Accounted inputs are the driver's account.
	Accounted Tracking = "driver"
	// Observed inputs are what the kernel saw.
	Observed Tracking = "observed"
)

// Step is the record of one step that was not up to date.
type Step struct {
	// ID is set on a step that is read back. Writer.Add ignores it.
	ID string

	Rule        string
	Description string
	// Outputs are as the front end spells them.
	Outputs []string
	// Sources are the inputs that the front end declared, as it spells them.
	Sources []string
	// Targets are the labels, in full, of the BUILD rule that has the step, and of
	// its aliases.
	Targets []string
	// After is the first output of the step that ends the longest chain of those
	// that this one had to wait for, if any.
	After string
	// Command is as written.
	Command string
	// Commands are as run, or for a cached step as they would have been.
	Commands []Command
	// Threads, if not 0, is how many Saggar gave the step's one command, by a last
	// argument that is no part of the key.
	Threads int
	// Dir is the build folder.
	Dir string
	// Env is the whole environment if Pinned is set. Otherwise the step had the
	// caller's, and Env holds the build-related variables only, since the rest
	// may be secrets.
	Env    []string
	Pinned bool
	// Scratch is the private temporary folder that Commands and Env mention.
	Scratch string
	// Prepared are the files written for the commands, such as response files.
	Prepared []driver.File
	// Secrets are those that were masked in Command, Commands, Env and Prepared.
	Secrets []secret.Ref

	// Opaque says why the step is not known. It is empty for a known step.
	Opaque   string
	Kind     driver.Kind
	Tools    []Tool
	Tracking Tracking
	// Offline and Confined say what the sandbox enforced.
	Offline  bool
	Confined bool
	// Roots are the folders that were relocated.
	Roots []driver.Root
	// Bound are the folders whose paths its result depends on, though the build was relocated.
	Bound []driver.Root
	// Keyed names the variables of Env that are in the Key.
	Keyed []string

	// Inputs are what the step read or looked for, by absolute path.
	Inputs []files.Entry
	// Products are what it wrote, side outputs too, by absolute path.
	Products []files.Entry

	Result   Result
	ExitCode int
	Signal   string
	// Output is what the step printed, shortened if it was very long.
	Output []byte
	// Probe is set for a test of the compiler that failed as designed. Its Result is Ran.
	Probe bool
	// Warnings are Saggar's own, such as why a module that was linked will not import.
	Warnings []string

	// Reason says why the step was out of date.
	Reason string
	// Key is the first-phase cache key, and Missed says why the cache had no
	// result under it. Uncached says why this run's result was not stored.
	Key      digest.Digest
	Missed   string
	Uncached string
	// Header is about an automatic precompiled header, which nothing else in the
	// record shows: "made: " or "used: " and its includes, or "none: " and why not.
	Header string

	// Actions are those of a known step, in the order of their ends. CPU is their sum.
	Actions []Action

	Start    time.Time
	Duration time.Duration
	CPU      time.Duration
	// Saved is how much longer a cached step took when it ran.
	Saved time.Duration
	// PeakMemory is in bytes.
	PeakMemory int64
}

// Name is the step's first output, or else its ID.
func (s *Step) Name() string {
	if len(s.Outputs) == 0 {
		return s.ID
	}
	return s.Outputs[0]
}

// KindName is the driver's Kind, or "known" if there is none, or "opaque".
func (s *Step) KindName() string {
	if s.Opaque != "" {
		return "opaque"
	}
	return cmp.Or(string(s.Kind), "known")
}

// rawTimes are the two counts of nanoseconds that end one of ninja's reasons.
var rawTimes = regexp.MustCompile(` \(\d+ vs \d+\)$`)

// PlainReason is Reason for a person to read.
func (s *Step) PlainReason() string { return rawTimes.ReplaceAllString(s.Reason, "") }

// Absolute resolves a path as the step's front end spells it.
func (s *Step) Absolute(path string) string { return absolute(s.Dir, path) }

// Command is one process of a step.
type Command struct {
	// Path is the program that Args[0] led to.
	Path string
	Args []string
	Dir  string
}

// Action is one of the things that were done for a step.
type Action struct {
	Name string
	// Result is a step's, or "abandoned" for work that was then done in another way.
	Result        string
	Start         time.Time
	Duration, CPU time.Duration
	PeakMemory    int64
}

// Tool is the identity of a tool that a step used.
type Tool struct {
	Driver  string
	Family  string
	Path    string
	Version string
	// Digest covers what the tool reports, and the content of its Files.
	Digest digest.Digest
	// Files are the program, its sub-programs and its configuration.
	Files []files.Entry
}

// Outline is as much of the tool as its record can tell a driver.
func (t Tool) Outline() driver.Tool {
	return driver.Tool{Driver: t.Driver, Family: t.Family, Path: t.Path, Version: t.Version}
}
