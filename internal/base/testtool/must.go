package testtool

// Must returns the value of a call that a test needs to succeed.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
