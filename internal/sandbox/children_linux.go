package sandbox

import (
	"fmt"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// orphans are the processes that a helper inherits when their parents end. So
// none of an action's processes is lost to it, however that detaches itself.
type orphans struct {
	mutex sync.Mutex
	// command is the one child whose end the launcher collects, or 0.
	command int
}

// lingering is how long a process may take to end after its command has. One
// that closed the output pipe by exiting is not quite gone at that moment.
const lingering = 100 * time.Millisecond

// adopt makes this process their parent. Like init, it then has to collect the
// dead, or a script that waits for one to vanish would wait for ever.
func (o *orphans) adopt() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot follow orphaned processes: %w", err)
	}
	go func() {
		for range time.Tick(lingering) {
			o.collect()
		}
	}()
	return nil
}

// spare starts a command, which is not collected as an orphan.
func (o *orphans) spare(start func() (pid int)) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.command = start()
}

// collect reaps dead orphans, and reports whether no child is left at all.
func (o *orphans) collect() bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for {
		var info unix.Siginfo
		if err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil); err != nil {
			return err == unix.ECHILD
		}
		const pidOffset = 16 // Of si_pid, which unix.Siginfo does not name.
		dead := int(*(*int32)(unsafe.Add(unsafe.Pointer(&info), pidOffset)))
		if dead == 0 || dead == o.command {
			return false
		}
		_, _ = unix.Wait4(dead, nil, unix.WALL, nil)
	}
}

// gone reports, between commands, whether the earlier ones left no process.
func (o *orphans) gone() bool {
	o.spare(func() int { return 0 })
	for pause := lingering / 128; !o.collect(); pause *= 2 {
		if pause >= lingering {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// outlive returns when all have ended.
func (o *orphans) outlive() {
	for !o.collect() {
		time.Sleep(lingering)
	}
}
