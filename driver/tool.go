package driver

import (
	"strconv"
	"strings"
)

// IdentifyRequest asks what a program is.
type IdentifyRequest struct {
	// Path is absolute, with symlinks unresolved: many tools act on the name
	// that they were called by.
	Path string
	// Env is the caller's environment.
	Env []string
}

// Tool is what a program is. Its identity is its Report and the content of
// Path, Programs and Files. Saggar keeps the answer until one of those files, a
// keyed variable or a search of PATH changes.
type Tool struct {
	// Driver is the Info.Name of the driver that answered.
	Driver string
	Path   string
	// Family is the kind of tool: "gcc", "clang", "ar", "nvcc", "cl".
	Family  string
	Version string
	// Target is the platform that the tool makes code for, if it has one.
	Target string
	// Report is what the tool says of itself, in the C locale.
	Report string
	// Programs are the sub-programs that the tool runs by default.
	Programs []Program
	// Files are the other files that decide what the tool does, such as its
	// configuration and its own shared libraries. One that does not exist
	// counts by its absence.
	Files []string
	// Variables are what the tool takes from the caller's environment.
	Variables Variables
	// Env holds NAME=value entries that the tool needs and the caller lacks.
	Env []string
	// Wrapper, if set, says why the program is a wrapper that the driver cannot
	// see through. Its steps keep the caller's environment and the network, are
	// tracked for changes, and are not cached.
	Wrapper string
	// Unobserved keeps the kernel from observing the tool's steps, so that its driver
	// always accounts for them. An interpreter touches much that decides nothing.
	Unobserved bool
	// Unlocked keeps the tool out of toolchain locks, as one that installers fetch.
	Unlocked bool
	// Prints is set for a tool whose result is its standard output. Its steps are
	// known only if they send that to a file, which Saggar adds to the outputs.
	Prints bool
	// Details is the driver's own, handed back with every later request.
	Details map[string]string
}

// AtLeast reports whether the tool is the given release, or a later one. What is not
// a number counts as 0, so an unknown version is taken for the oldest.
func (t Tool) AtLeast(major, minor int) bool {
	first, rest, _ := strings.Cut(t.Version, ".")
	second, _, _ := strings.Cut(rest, ".")
	hasMajor, _ := strconv.Atoi(first)
	hasMinor, _ := strconv.Atoi(second)
	return hasMajor > major || hasMajor == major && hasMinor >= minor
}

// Program is a sub-program of a tool.
type Program struct {
	// Name is what the tool calls it: "as", "cc1plus".
	Name string
	// Path is absolute.
	Path string
	// OnPath is set when the tool finds it by searching PATH for Name. Saggar
	// then puts its folder on the pinned PATH, and notices when the caller's
	// PATH leads to another file.
	OnPath bool
}

// Variables names the environment variables that reach a tool. A name that
// ends in * stands for every variable with that prefix. A step also gets those of
// AlwaysPassed and a temporary folder; all others are withheld.
type Variables struct {
	// Keyed variables affect the output, and are part of the cache key.
	Keyed []string
	// Passed variables are needed but do not affect the output.
	Passed []string
}

// AlwaysPassed names the variables that reach every tool without making its steps
// out of date, so that a build under sudo or from an IDE recompiles nothing. The
// locale's are in the cache key all the same.
func AlwaysPassed() []string {
	return []string{
		"LANG", "LANGUAGE", "LC_*", "MAKEFLAGS", "CARGO_MAKEFLAGS",
		// Windows programs do not start without these.
		"SystemRoot", "SystemDrive", "windir", "ComSpec", "PATHEXT",
	}
}
