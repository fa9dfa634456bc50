package schedule

import (
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// loadWindow is the least time over which processor use is measured.
const loadWindow = 250 * time.Millisecond

var getSystemTimes = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetSystemTimes")

// lastSample is shared, since it describes the machine and not one build.
var lastSample struct {
	sync.Mutex
	taken       time.Time
	idle, total uint64
	load        float64
}

// loadAverage is how many processors were busy lately, or 0 if that is unknown.
// Windows keeps no load average.
func loadAverage() float64 {
	last := &lastSample
	last.Lock()
	defer last.Unlock()
	if time.Since(last.taken) < loadWindow {
		return last.load
	}
	var idle, kernel, user uint64
	ok, _, _ := getSystemTimes.Call(uintptr(unsafe.Pointer(&idle)), uintptr(unsafe.Pointer(&kernel)), uintptr(unsafe.Pointer(&user)))
	// Kernel time includes idle time.
	total := kernel + user
	if ok != 0 && last.total != 0 && total > last.total {
		last.load = (1 - float64(idle-last.idle)/float64(total-last.total)) * float64(runtime.NumCPU())
	}
	last.taken, last.idle, last.total = time.Now(), idle, total
	return last.load
}
