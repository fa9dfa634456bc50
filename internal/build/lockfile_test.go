package build

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

func leftElsewhere(path string, count int) {
	testtool.Must(0, os.WriteFile(path, fmt.Appendf(nil, lockFileFormat, "token", "another machine", 1, "1", count), 0o666))
}

func TestAnotherMachinesLockHoldsWhileItChanges(t *testing.T) {
	l := &lockFile{path: filepath.Join(t.TempDir(), lockFileName), timeout: time.Hour}
	for count := range 3 {
		leftElsewhere(l.path, count)
		if testtool.Must(l.try()) {
			t.Fatal("it was taken from a living holder")
		}
		l.since = l.since.Add(-2 * l.timeout)
	}
	if !testtool.Must(l.try()) {
		t.Fatal("it was not taken from a dead holder")
	}
	l.release()
}

func TestOneAtATimeTakesOverAnAbandonedLock(t *testing.T) {
	if machineID() == "" {
		t.Skip("only Linux tells that a holder has ended")
	}
	dir := t.TempDir()
	path := filepath.Join(dir, lockFileName)
	// One process was killed with the lock, and another while it took that over.
	for _, left := range []string{path, path + "~"} {
		testtool.Must(0, os.WriteFile(left, fmt.Appendf(nil, lockFileFormat, "token", machineID(), os.Getpid(), "earlier", 0), 0o666))
	}
	var holders atomic.Int32
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			l := &lockFile{path: path, timeout: time.Hour}
			for !testtool.Must(l.try()) {
				time.Sleep(time.Millisecond)
			}
			if holders.Add(1) > 1 {
				t.Error("two hold the lock")
			}
			time.Sleep(2 * time.Millisecond)
			holders.Add(-1)
			l.release()
		})
	}
	all.Wait()
	if left := testtool.Must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
