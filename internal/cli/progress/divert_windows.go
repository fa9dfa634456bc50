package progress

import "os"

// DivertStdout sends to standard error all that this process and its console
// steps would print to standard output, and returns the real standard output.
func DivertStdout() (*os.File, error) {
	kept := os.Stdout
	os.Stdout = os.Stderr
	return kept, nil
}
