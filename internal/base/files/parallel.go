package files

import (
	"runtime"
	"sync"
)

// InParallel splits 0..n into ranges, and calls work on them from every core.
func InParallel(n int, work func(from, to int)) {
	const batch = 1024
	if n <= batch {
		work(0, n)
		return
	}
	starts := make(chan int, n/batch+1)
	for from := 0; from < n; from += batch {
		starts <- from
	}
	close(starts)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for from := range starts {
				work(from, min(from+batch, n))
			}
		})
	}
	workers.Wait()
}
