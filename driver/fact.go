package driver

import "context"

// Fact is what a message says, in words that no compiler owns. Saggar looks for
// evidence about it. The zero value says nothing.
type Fact struct {
	// Kind is one of the constants, or else a driver's own name for its Problem.
	Kind FactKind
	// Name and Other are what the message is about, as each kind describes.
	Name, Other string
	// Flags would mend the command. For a RefusedFlag they take its place.
	Flags []string
	// Problem is the driver's own account. It stands where Saggar finds no better.
	Problem Problem
}

// FactKind is a sort of fact.
type FactKind string

// The kinds of fact.
const (
	// MissingHeader names it as the source does.
	MissingHeader FactKind = "missing-header"
	// MissingLibrary names it as a LinkedLibrary option does.
	MissingLibrary FactKind = "missing-library"
	// MissingDependency is a shared library's file name. Other is what needs it.
	MissingDependency FactKind = "missing-dependency"
	// MissingProgram may have in Other the compiler that it is a part of. Without a
	// Name, it is the HostCompiler.
	MissingProgram FactKind = "missing-program"
	// MissingFile, without a Name, is one of the command's Inputs.
	MissingFile FactKind = "missing-file"
	// UnreadableFile is an input that is not in a format that the tool knows.
	UnreadableFile FactKind = "unreadable-file"

	// UnknownName is qualified if the message says how. Other is the header that
	// declares it, if the tool knows.
	UnknownName FactKind = "unknown-name"
	// UnknownMember is one of the type Other. An incomplete type has no Name.
	UnknownMember FactKind = "unknown-member"
	// TypeMismatch is a Name that does not convert to Other.
	TypeMismatch FactKind = "type-mismatch"
	// WrongArguments names a function or macro that is called with too few or too many.
	WrongArguments FactKind = "wrong-arguments"
	// StaticAssertion is one that failed in a header.
	StaticAssertion FactKind = "static-assertion"
	// UndefinedSymbol may be mangled. Other is the file that needs it, if known.
	UndefinedSymbol FactKind = "undefined-symbol"

	// RefusedFlag is as much of the flag as the message has.
	RefusedFlag FactKind = "refused-flag"
	// NeedsFlag has Flags, and the reason as its Problem's Cause.
	NeedsFlag FactKind = "needs-flag"
	// NeedsStandard names one that accepts the code, as "c++17" or "gnu17".
	NeedsStandard FactKind = "language-standard"
	// WarningAsError names the warning, and has Flags that would let it pass.
	WarningAsError FactKind = "warning-as-error"
	// DisabledByMacro is a feature that is off if a macro that starts with Name or
	// Other is defined.
	DisabledByMacro FactKind = "disabled-by-macro"
	// RefusedArchitecture is a GPU's, as "80" or "90a". It lacks the feature Other,
	// or without one is unknown to the tool.
	RefusedArchitecture FactKind = "gpu-architecture"
	// NeedsArchitecture is the oldest that has the feature Other.
	NeedsArchitecture FactKind = "gpu-feature"

	// OldCompiler lacks the flag or feature Name.
	OldCompiler FactKind = "old-compiler"
	// RefusedHost is a host compiler that a CUDA toolkit cannot work with.
	RefusedHost FactKind = "host-compiler"
	// VersionMismatch names the sub-program that refuses the work of Other.
	VersionMismatch FactKind = "version-mismatch"

	// OutOfMemory is a sub-program that was killed.
	OutOfMemory FactKind = "out-of-memory"
	// AllocationFailed is a tool that was refused memory.
	AllocationFailed FactKind = "allocation-failed"
)

// Adviser is an optional capability. It lets Saggar find the flag that is at fault,
// and write the one that would mend a command.
type Adviser interface {
	// Options says what each of a command's arguments does, in order, with those
	// of response files. It does what it can with a command that it does not
	// understand, and req.Tool may be only an outline.
	Options(ctx context.Context, req AnalyzeRequest) ([]Option, error)
	// SpellOption fills in an option's Words and Variable from its Kind and Value.
	// It leaves Words empty if the tool has no such option.
	SpellOption(ctx context.Context, option Option) (Option, error)
}

// Option is an argument, with its value.
type Option struct {
	// Kind is empty for an option that is none of the constants.
	Kind  OptionKind
	Value string
	// Words are as the command has them.
	Words []string
	// Variable, if not empty, is a NAME=value that does what Words do.
	Variable string
	// Refused is set if the tool is known not to have this Value.
	Refused bool
}

// OptionKind is what an option does.
type OptionKind string

// The kinds of option.
const (
	Input         OptionKind = "input"
	IncludeDir    OptionKind = "include-dir"
	ForcedInclude OptionKind = "forced-include"
	// Define has NAME or NAME=value.
	Define   OptionKind = "define"
	Undefine OptionKind = "undefine"
	// Feature turns on what makes the compiler define the macro Value, as _OPENMP.
	Feature OptionKind = "feature"
	// Standard is as "c++17" or "gnu11".
	Standard OptionKind = "standard"
	// WarningsAsErrors has the warning as Value, if it is for only one.
	WarningsAsErrors OptionKind = "warnings-as-errors"
	// Architecture is a GPU's, as "80" or "90a".
	Architecture OptionKind = "architecture"
	HostCompiler OptionKind = "host-compiler"
	// ProgramDir is searched first for sub-programs.
	ProgramDir OptionKind = "program-dir"
	// ChosenLinker is the program that links in place of the usual one.
	ChosenLinker OptionKind = "linker"
	LibraryDir   OptionKind = "library-dir"
	// LinkedLibrary is a name, as "z", or a file's, as "libz.so.1" or "z.lib".
	LinkedLibrary OptionKind = "library"
	// DependencyDir is where the linker looks for what shared libraries need, and
	// RunPath where the loader does.
	DependencyDir OptionKind = "dependency-dir"
	RunPath       OptionKind = "run-path"
	// NoUndefined makes an undefined symbol an error in a shared library too.
	NoUndefined OptionKind = "no-undefined"
)
