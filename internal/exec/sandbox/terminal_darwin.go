package sandbox

import "errors"

func newTerminal() (ends [2]int, err error) { return ends, errors.ErrUnsupported }
