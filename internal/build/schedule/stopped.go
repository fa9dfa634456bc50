package schedule

import "errors"

// ExitInterrupted is the exit code of a build, or a step, that was told to stop.
const ExitInterrupted = 130

// ErrInterrupted is why a run stops when its context ends, or when a step is
// interrupted.
var ErrInterrupted = errors.New("interrupted by user")

// StoppedError is a run that ended before its targets were up to date.
type StoppedError struct {
	// ExitCode is the last failed step's, or ExitInterrupted, or 1.
	ExitCode int
	Cause    error
}

func (e *StoppedError) Error() string { return e.Cause.Error() }

func (e *StoppedError) Unwrap() error { return e.Cause }

// StepsFailed is the Cause of a run that stopped only because steps had failed.
type StepsFailed string

func (e StepsFailed) Error() string { return string(e) }

// MissingSource is a file that is needed, and that no step makes.
type MissingSource struct {
	// NeededBy is empty for a target.
	Path, NeededBy string
}

func (e *MissingSource) Error() string {
	if e.NeededBy == "" {
		return "'" + e.Path + "' missing and no known rule to make it"
	}
	return "'" + e.Path + "', needed by '" + e.NeededBy + "', missing and no known rule to make it"
}

// Interrupted returns the error of a build that was told to stop.
func Interrupted() error { return &StoppedError{ExitCode: ExitInterrupted, Cause: ErrInterrupted} }
