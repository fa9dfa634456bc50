package disk

import "errors"

// Cause strips the file's name from an error, so that one fault, such as a full
// disk, is mentioned once.
func Cause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
