package build

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// ballast counts as live heap. Its pages are never touched, so it costs no memory.
var ballast []byte

// delayGC keeps a small heap from being collected every few steps. A build
// that allocates less than 20 MB is never collected at all: one collection costs
// a quarter of the time of a small build with nothing to do.
var delayGC = sync.OnceFunc(func() {
	if os.Getenv("GOGC") != "" {
		return
	}
	// The first collection comes at 4 MB times this percentage.
	usual := debug.SetGCPercent(500)
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		ballast = make([]byte, 4<<20)
		runtime.KeepAlive(ballast)
		debug.SetGCPercent(usual)
	}, struct{}{})
})
