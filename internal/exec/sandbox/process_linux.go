package sandbox

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/saggar-build/saggar/internal/exec/action"
)

const (
	// noRandomize is ADDR_NO_RANDOMIZE of personality(2), and queryPersonality
	// the argument that changes nothing.
	noRandomize      = 0x40000
	queryPersonality = 0xffffffff
)

// Variability says why each field of action.Process has no effect here, or is
// nil for one that has.
func Variability() (addresses, processors error) {
	if runtime.NumCPU() == 1 {
		processors = errors.New("there is only one processor")
	}
	if level, err := os.ReadFile("/proc/sys/kernel/randomize_va_space"); err == nil && strings.TrimSpace(string(level)) == "0" {
		return errors.New("kernel.randomize_va_space is 0, so it cannot be switched on"), processors
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, layout := range []action.Addresses{action.FixedAddresses, action.RandomAddresses} {
		undo, err := setAddresses(layout)
		if err != nil {
			return fmt.Errorf("the system refuses to switch it (personality: %w)", err), processors
		}
		undo()
	}
	return nil, processors
}

// spawnCommand starts a command. A child takes its personality and affinity from
// the thread that starts it, so those of this thread change for that moment.
func spawnCommand(c *action.Command, attr *syscall.ProcAttr) (int, error) {
	if c.Process != (action.Process{}) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	if c.Process.Addresses != 0 {
		if undo, err := setAddresses(c.Process.Addresses); err == nil {
			defer undo()
		}
	}
	if c.Process.Processors > 0 {
		defer limitProcessors(c.Process.Processors)()
	}
	return spawn(c.Path, c.Args, attr)
}

func setAddresses(layout action.Addresses) (undo func(), err error) {
	old, _, errno := unix.RawSyscall(unix.SYS_PERSONALITY, queryPersonality, 0, 0)
	if errno != 0 {
		return nil, errno
	}
	wanted := old &^ noRandomize
	if layout == action.FixedAddresses {
		wanted |= noRandomize
	}
	if _, _, errno := unix.RawSyscall(unix.SYS_PERSONALITY, wanted, 0, 0); errno != 0 {
		return nil, errno
	}
	return func() { _, _, _ = unix.RawSyscall(unix.SYS_PERSONALITY, old, 0, 0) }, nil
}

// limitProcessors chooses at random, so that steps do not crowd onto the first.
func limitProcessors(most int) (undo func()) {
	var all, few unix.CPUSet
	if unix.SchedGetaffinity(0, &all) != nil {
		return func() {}
	}
	var allowed []int
	for cpu := 0; len(allowed) < all.Count(); cpu++ {
		if all.IsSet(cpu) {
			allowed = append(allowed, cpu)
		}
	}
	for _, i := range rand.Perm(len(allowed))[:min(most, len(allowed))] {
		few.Set(allowed[i])
	}
	_ = unix.SchedSetaffinity(0, &few)
	return func() { _ = unix.SchedSetaffinity(0, &all) }
}
