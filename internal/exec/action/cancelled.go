package action

// CancelledError is that of an action which was stopped after it had printed
// something. Of a step that hangs, that is often the only evidence.
type CancelledError struct {
	Err     error
	Printed []byte
}

func (e *CancelledError) Error() string { return e.Err.Error() }

func (e *CancelledError) Unwrap() error { return e.Err }
