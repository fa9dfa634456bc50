package driver

// DiagnoseRequest asks what a command's output means.
type DiagnoseRequest struct {
	Tool Tool
	// Output may hold colour escapes and CRLF line ends.
	Output []byte
}

// Severity is how bad a diagnostic is.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	// Crash is a tool or sub-program that failed inside, or died of a signal.
	Crash Severity = "crash"
)

// Location is a place in a source file. Line and Column count from 1, and are
// 0 when unknown.
type Location struct {
	File   string
	Line   int
	Column int
}

// Diagnostic is one message of a tool. Lines that only sum up, such as "ld
// returned 1 exit status", are not diagnostics.
type Diagnostic struct {
	Severity Severity
	Location Location
	// Code is the tool's name for the message, if any: "C2065", "-Wunused".
	Code    string
	Message string
	// Excerpt is the source line and caret that the tool printed.
	Excerpt []string
	// Chain is the includes, instantiations and macro expansions that led to
	// Location, innermost first.
	Chain []Location
	// Fact is what the message says, if the driver can tell.
	Fact Fact
}
