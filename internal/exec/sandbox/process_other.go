//go:build !linux

package sandbox

import "errors"

// Variability says why each field of action.Process has no effect here.
func Variability() (addresses, processors error) {
	err := errors.New("only Linux lets Saggar change it")
	return err, err
}
