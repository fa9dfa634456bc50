package files

import (
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
)

// InParallel splits 0..n into ranges, and calls work on them from every core.
func InParallel(n int, work func(from, to int)) {
	const size = 1024
	if n <= size {
		work(0, n)
		return
	}
	InBatches(n, size, func(batches iter.Seq2[int, int]) {
		for from, to := range batches {
			work(from, to)
		}
	})
}

// InBatches splits 0..n into ranges of a size, and shares them out among calls of
// worker: one on this goroutine, and at most one on each other core.
func InBatches(n, size int, worker func(batches iter.Seq2[int, int])) {
	var taken atomic.Int64
	batches := func(yield func(from, to int) bool) {
		for {
			from := int(taken.Add(int64(size))) - size
			if from >= n || !yield(from, min(from+size, n)) {
				return
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(n/size, runtime.GOMAXPROCS(0)-1) {
		helpers.Go(func() { worker(batches) })
	}
	worker(batches)
	helpers.Wait()
}
