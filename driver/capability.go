package driver

import "context"

// The interfaces here are optional. A plugin announces the ones that it has
// when it starts. A driver loaded from a plugin has every method, and answers
// ErrUnsupported for those that were not announced, so callers treat a failed
// type assertion and that error alike.

// Finder finds a driver's tools on this machine.
type Finder interface {
	// Find lists the candidates, the best of each role first.
	Find(ctx context.Context, req FindRequest) ([]Candidate, error)
}

// FindRequest asks where tools are.
type FindRequest struct {
	// Env is the caller's environment.
	Env []string
}

// Role is what a tool is for.
type Role string

// The roles.
const (
	CCompiler    Role = "cc"
	CXXCompiler  Role = "c++"
	CUDACompiler Role = "cuda"
	Archiver     Role = "ar"
	// Linker is set only where the compiler does not link.
	Linker Role = "link"
)

// Candidate is a tool that was found.
type Candidate struct {
	Role Role
	Path string
	// Reason says how it was found: "$CXX", "on PATH".
	Reason string
}

// Checker foresees failures before a long command starts.
type Checker interface {
	// Check lists what will make the command fail. Saggar prints the problems
	// and runs the command all the same, so a mistaken check stops nothing.
	Check(ctx context.Context, req AnalyzeRequest) ([]Problem, error)
}

// Problem is something wrong, and what to change.
type Problem struct {
	Cause  string
	Remedy string
}

// Preprocessor turns a compile into one that writes self-contained source.
type Preprocessor interface {
	// Preprocess returns the arguments that write the source to req.Output.
	Preprocess(ctx context.Context, req PreprocessRequest) ([]string, error)
}

// PreprocessRequest names a compile, and where its preprocessed source goes.
type PreprocessRequest struct {
	Tool    Tool
	Command Command
	Output  string
}

// Relocator tells which roots a command may rename without changing its program.
// A compile by any other driver renames only the Temporary ones.
type Relocator interface {
	// VisibleRoots returns the roots whose paths the program can see, as it does
	// through __FILE__. Debug information and an assertion's message do not count.
	// It is asked before a Relocated command runs, and not for a cache hit. The
	// command is then planned again without those roots.
	VisibleRoots(ctx context.Context, req AnalyzeRequest) ([]Root, error)
}

// Porter lets a command run on a machine that lacks some of the system's files.
type Porter interface {
	// Fallback returns arguments to add to a command, with which the tool turns
	// to the copies below req.Root for what its own search does not find.
	Fallback(ctx context.Context, req FallbackRequest) ([]string, error)
}

// FallbackRequest names the system's files that a command used.
type FallbackRequest struct {
	// Tool comes from a record: it has only its Driver, Family, Path and Version.
	Tool  Tool
	Kind  Kind
	Files []string
	// Root is text to put, unchanged, before a path in Files or one of its folders.
	Root string
}

// Estimator says what a command will take of the machine.
type Estimator interface {
	// Estimate is asked before a command runs, and not for a cache hit.
	Estimate(ctx context.Context, req AnalyzeRequest) (Estimate, error)
}

// Estimate is what a command takes. Any field may be left at zero.
type Estimate struct {
	// Memory is the likely peak of each thread, in bytes. It serves until Saggar
	// has measured a command of the same rule and the same Memory.
	Memory int64
	// Threads is how many processors the command keeps busy as it is written. It
	// counts as that many jobs.
	Threads int
	// ThreadOption, with a number from 2 to MostThreads joined to it, is one more
	// argument that Saggar may put last when jobs are free. It is not keyed, so it
	// must not change the outputs. Leave it empty if the user has chosen.
	ThreadOption string
	MostThreads  int
}
