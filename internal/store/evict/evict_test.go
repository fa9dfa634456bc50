package evict

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/internal/store/record"
)

const blobSize = 100 << 10

func content(n int) []byte { return bytes.Repeat(fmt.Appendf(nil, "%04d", n), blobSize/4) }

// store is a build that stores one blob.
func store(settings config.Settings, n int) cache.Blob {
	c := cache.Open(settings.Home)
	blob := testtool.Must(c.PutBytes(content(n)))
	return testtool.Must(blob, AfterBuild(settings, c.Growth()))
}

// age moves the last use of everything in the home back.
func age(home string, by time.Duration) {
	testtool.Must(0, filepath.Walk(home, func(path string, info os.FileInfo, err error) error {
		return errors.Join(err, os.Chtimes(path, time.Time{}, info.ModTime().Add(-by)))
	}))
}

func TestBuildsKeepTheLimitAndWhatTheyUse(t *testing.T) {
	settings := config.Settings{Home: t.TempDir(), CacheSize: 5 * blobSize}
	favourite, neglected := store(settings, 0), store(settings, 1)
	for n := 2; n < 15; n++ {
		age(settings.Home, time.Minute)
		testtool.Must(cache.Open(settings.Home).Bytes(favourite))
		store(settings, n)
		if usage := testtool.Must(Measure(settings)); usage.Size() > settings.CacheSize || usage.Blobs < min(n+1, 4) {
			t.Fatalf("after %d builds: %+v", n, usage)
		}
	}
	if _, err := cache.Open(settings.Home).Bytes(neglected); !errors.Is(err, cache.ErrMissing) {
		t.Errorf("the unused blob: %v", err)
	}
}

func TestRecordsAreEvictedExceptTheNewest(t *testing.T) {
	settings := config.Settings{Home: t.TempDir(), CacheSize: blobSize / 2}
	for n := range 3 {
		w := record.Begin(settings.Home, record.Build{Start: time.Now().Add(time.Duration(n) * time.Second)})
		testtool.Must(w.Add(&record.Step{Output: content(n)}))
		testtool.Must(0, w.Close(0))
		testtool.Must(0, AfterBuild(settings, w.Growth()))
		if left := slices.Collect(testtool.Must(record.List(settings.Home))); len(left) != 1 || left[0].ID != w.ID() {
			t.Fatalf("left %+v", left)
		}
	}
}

func TestNoScanUnlessDue(t *testing.T) {
	settings := config.Settings{Home: t.TempDir(), CacheSize: 3 * blobSize}
	store(settings, 0)
	// A killed build stores without counting, which only a scan can notice.
	for n := 1; n < 5; n++ {
		testtool.Must(cache.Open(settings.Home).PutBytes(content(n)))
	}
	store(settings, 5)
	if usage := testtool.Must(Measure(settings)); usage.Blobs != 6 {
		t.Fatalf("a build scanned: %+v", usage)
	}
	log := readUsageLog(settings.Home)
	log.counted = log.counted.Add(-recountAfter)
	testtool.Must(0, log.write(settings.Home))
	testtool.Must(0, AfterBuild(settings, disk.Growth{Added: 1}))
	if usage := testtool.Must(Measure(settings)); usage.Blobs != 2 || readUsageLog(settings.Home).size != usage.Size() {
		t.Errorf("after a week: %+v, usage log %+v", usage, readUsageLog(settings.Home))
	}
}

func TestFilesFromTheFutureGoFirst(t *testing.T) {
	settings := config.Settings{Home: t.TempDir(), CacheSize: blobSize * 3 / 2}
	store(settings, 0)
	age(settings.Home, -365*24*time.Hour)
	if _, err := cache.Open(settings.Home).Bytes(store(settings, 1)); err != nil {
		t.Error(err)
	}
}

func TestFullDiskLowersTheLimit(t *testing.T) {
	settings := config.Settings{Home: t.TempDir(), CacheSize: 1 << 40}
	for n := range 30 {
		store(settings, n)
	}
	testtool.Must(0, AfterBuild(settings, disk.Growth{Full: true}))
	if usage := testtool.Must(Measure(settings)); usage.Limit != 15*blobSize || usage.Blobs != 13 {
		t.Errorf("got %+v", usage)
	}
}

func TestDamagedUsageLogCostsNothingStored(t *testing.T) {
	settings := config.Settings{Home: t.TempDir(), CacheSize: 1 << 30}
	store(settings, 0)
	path := usageLogPath(settings.Home)
	for spoiled := range testtool.Damaged(testtool.Must(os.ReadFile(path))) {
		testtool.Must(0, os.WriteFile(path, spoiled, 0o600))
		testtool.Must(0, AfterBuild(settings, disk.Growth{Added: 1}))
		if usage := testtool.Must(Measure(settings)); usage.Blobs != 1 || usage.Limit != settings.CacheSize || !readUsageLog(settings.Home).trusted() {
			t.Fatalf("%q: %+v", spoiled, usage)
		}
	}
}

func TestNothingStoredTouchesNothing(t *testing.T) {
	settings := config.Settings{Home: filepath.Join(t.TempDir(), "home")}
	testtool.Must(0, AfterBuild(settings, disk.Growth{}))
	testtool.Must(Trim(settings))
	if usage := testtool.Must(Measure(settings)); usage.Size() != 0 || usage.Limit <= 0 || usage.Limit > defaultLimit {
		t.Errorf("got %+v", usage)
	}
	if _, err := os.Stat(settings.Home); err == nil {
		t.Error("the home was made")
	}
}

func TestBuildsShareAHomeWithGC(t *testing.T) {
	settings := config.Settings{Home: t.TempDir(), CacheSize: 4 * blobSize}
	var builds, gc sync.WaitGroup
	var done atomic.Bool
	var hits, misses atomic.Int32
	gc.Go(func() {
		for !done.Load() {
			if _, err := Trim(settings); err != nil {
				t.Error(err)
			}
			if _, removed, err := cache.Open(settings.Home).Verify(); err != nil || removed != nil {
				t.Errorf("verify removed %v: %v", removed, err)
			}
		}
	})
	for build := range 8 {
		output := filepath.Join(t.TempDir(), "output")
		builds.Go(func() {
			for round := range 30 {
				c, n := cache.Open(settings.Home), (build+round/2)%8
				result, ok := c.Result(cache.ResultKey{byte(n)})
				if ok && c.Restore(cache.Output{Blob: result.Outputs[0].Blob, Path: output}) == nil {
					if hits.Add(1); !bytes.Equal(testtool.Must(os.ReadFile(output)), content(n)) {
						t.Error("a hit gave the wrong bytes")
					}
					continue
				}
				misses.Add(1)
				blob, err := c.PutBytes(content(n))
				result = &cache.Result{Outputs: []cache.Output{{Blob: blob}}}
				err = errors.Join(err, c.Put(cache.ActionKey{byte(n)}, nil, cache.ResultKey{byte(n)}, result), AfterBuild(settings, c.Growth()))
				// Windows refuses to replace a file that is being read.
				if err != nil && runtime.GOOS != "windows" {
					t.Error(err)
				}
			}
		})
	}
	builds.Wait()
	done.Store(true)
	gc.Wait()
	if hits.Load() == 0 || misses.Load() <= 8 {
		t.Errorf("%d hits and %d misses: eviction did not race with use", hits.Load(), misses.Load())
	}
}
