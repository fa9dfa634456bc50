package relay

// Ending is how a script, or a tool that it ran, failed. python/saggar/_endings.py sends it.
type Ending struct {
	// Exception is the type and message of the one that ended the script, if any, and
	// Traceback the end of its traceback.
	Exception, Traceback string
	// File, Line and Source are those of the script's own innermost frame.
	File   string
	Line   int
	Source string
	// Module is the file that could not be imported.
	Module string

	// Program is the tool whose failure ended the script, and Output the end of what it
	// printed to standard error.
	Program, Output string
	// PassesOn is set if the script only reports the failure of a tool or a build.
	PassesOn bool
	// Began is when that tool did, and Ended when the script did, in seconds since 1970.
	Began, Ended float64

	Dir string
	// Env holds the script's build-related variables.
	Env []string
	// Python is the interpreter, Path where it looks for modules, and Suffix how it names
	// extension modules. Isolated is set in an installer's own environment.
	Python   string
	Path     []string
	Suffix   string
	Isolated bool
}
