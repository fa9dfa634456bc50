package intercept

import "os"

func relayedSignals() []os.Signal { return []os.Signal{os.Interrupt} }

// commandGotSignal is always true: a console tells all of its processes.
func commandGotSignal(os.Signal) bool { return true }

// Reraise does nothing, since Windows has only the exit code.
func (Exit) Reraise() {}
