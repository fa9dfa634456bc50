package intercept

import "os"

func relayedSignals() []os.Signal { return []os.Signal{os.Interrupt} }

// sentToBoth is always true: a console tells all of its processes.
func sentToBoth(os.Signal) bool { return true }

// Imitate does nothing, since the exit code says all.
func (Exit) Imitate() {}
