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

// Interrupted returns the error of a build that was told to stop.
func Interrupted() error { return &StoppedError{ExitCode: ExitInterrupted, Cause: ErrInterrupted} }
