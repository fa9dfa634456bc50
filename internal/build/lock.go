package build

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// lockedVariable lists the folders whose locks the builds above us hold.
	lockedVariable = "SAGGAR_LOCKED_FOLDERS"
	lockRetry      = 25 * time.Millisecond
)

// lockFolder waits until no other build is at work in the current folder, and
// calls waiting first if one is. It fails only if ctx ends.
//
// The system drops the lock with its process, so a killed build leaves none.
// Where there are no locks, builds go ahead as they do under ninja. So does a
// build that one of the folder's own steps started, which would wait for ever.
func lockFolder(ctx context.Context, waiting func()) (unlock func(), err error) {
	lock, err := openLock()
	if err != nil {
		return func() {}, nil //nolint:nilerr // see above
	}
	above, wasSet := os.LookupEnv(lockedVariable)
	if !lock.try() {
		if slices.Contains(strings.Fields(above), lock.id) || lock.heldByAncestor() {
			return lock.close, nil
		}
		waiting()
		for !lock.try() {
			select {
			case <-ctx.Done():
				lock.close()
				return nil, ctx.Err()
			case <-time.After(lockRetry):
			}
		}
	}
	_ = os.Setenv(lockedVariable, strings.TrimSpace(above+" "+lock.id))
	return func() {
		if wasSet {
			_ = os.Setenv(lockedVariable, above)
		} else {
			_ = os.Unsetenv(lockedVariable)
		}
		lock.close()
	}, nil
}
