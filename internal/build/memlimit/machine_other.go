//go:build !linux

package memlimit

// unmeasured is a system that tells how much memory it has, and no more.
type unmeasured struct{}

func newMachine() machine { return unmeasured{} }

// MachineMemory is all the memory that there is, or 0 if that is not known.
func MachineMemory() int64 { return physicalMemory() }

// free leaves a quarter to the system and to other programs.
func (unmeasured) free() int64 {
	if total := physicalMemory(); total > 0 {
		return total - total/4
	}
	return 1 << 60
}

func (unmeasured) limits() string { return "" }

func (unmeasured) measures() bool { return false }

func (unmeasured) measure([]int) []usage { return nil }
