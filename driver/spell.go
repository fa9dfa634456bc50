package driver

// SpellRequest describes a compile, archive or link without naming a flag.
type SpellRequest struct {
	Tool Tool
	Kind Kind
	// Dir is the absolute folder that the commands will run in. A driver may
	// look there at a library that already exists.
	Dir string
	// Inputs is the one source of a compile, or the objects of the other kinds.
	Inputs []string
	Output string
	// Flags are the user's own, passed on after those that the driver spells.
	Flags []string
	Mode  Mode
	// BazelFlags adds the flags that every version of Bazel gives this tool.
	BazelFlags bool
	// WarningsAreErrors makes a warning fail the command.
	WarningsAreErrors bool
	// ResponseFile, if set, is a file that may hold the arguments, which are too
	// long for a command line.
	ResponseFile string

	// Language is that of the source, or for a link the runtime that it needs.
	Language Language
	// Standard is the C++ standard, as "c++17". Empty is the compiler's default.
	Standard string
	// Defines are NAME or NAME=value.
	Defines []string
	// QuoteDirs are searched only by #include "…", where the tool can tell.
	QuoteDirs   []string
	IncludeDirs []string
	SystemDirs  []string
	// PIC asks for code that can go into a shared library.
	PIC bool

	// Shared links a shared library rather than a program.
	Shared bool
	// Static links a program that needs no shared library.
	Static bool
	// Libraries are linked in this order, after Inputs.
	Libraries   []Library
	LibraryDirs []string
	// RunPaths are searched for shared libraries at run time. A relative one is
	// taken from the output's folder.
	RunPaths []string

	// Architectures are GPU architectures: "sm_80", or "compute_90" for PTX.
	Architectures []string
	// SeparateDeviceCode compiles for a later DeviceLink.
	SeparateDeviceCode bool
	// HostCompiler is the path of the C++ compiler that a GPU compiler uses.
	HostCompiler string
	// HostFlags are the user's own flags for that compiler.
	HostFlags []string
}

// Language is a source language.
type Language string

// The languages.
const (
	C        Language = "c"
	CXX      Language = "c++"
	CUDA     Language = "cuda"
	Assembly Language = "assembly"
)

// Mode is how much to optimise. The zero value adds no flag.
type Mode string

// The modes.
const (
	Optimized Mode = "opt"
	Debug     Mode = "dbg"
)

// Library is one library of a link, given by Path or by Name.
type Library struct {
	Path string
	// Name is searched for, as "m" is by -lm.
	Name string
	// WholeArchive keeps every member of a static library.
	WholeArchive bool
	// Shared marks a Path that is a shared library. The output needs it even if
	// nothing refers to it, and finds it at run time by its name, not by Path.
	Shared bool
}

// Spelling is the commands that do what a SpellRequest asked.
type Spelling struct {
	// Commands run in order. An archive's expect that the output is absent.
	Commands [][]string
	// Depfile is the Makefile-style list of headers that a compile writes.
	Depfile string
	// ShowsIncludes is set when a compile prints its headers instead.
	ShowsIncludes bool
	// IncludePrefix starts those lines, if the compiler does not speak English.
	IncludePrefix string
	// SideOutputs are written beside the output.
	SideOutputs []string
	// ResponseContent is what the request's ResponseFile must hold, if it is used.
	ResponseContent string
}
