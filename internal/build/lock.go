package build

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/base/process"
)

const (
	// lockedVariable lists the locks that the builds above us hold.
	lockedVariable = "SAGGAR_LOCKED_FOLDERS"
	lockRetry      = 25 * time.Millisecond
)

// locking is the current folder's locks, as far as they have been taken.
type locking struct {
	// system is nil if the folder cannot be opened.
	system *folderLock
	file   lockFile
	say    func(Level, string)
	// above are the entries of lockedVariable, and own what this build adds.
	above, own []string
	// nested is set if a build above this one holds the folder.
	nested bool
}

// lockFolder waits until no other build is at work in the current folder, and says
// so if one is. It fails only if ctx ends. A build that one of the folder's own
// steps started would wait for ever, so it goes ahead as nested.
//
// The system's lock ends with its process, and costs no write. Where it fails, or
// may not reach other machines, a lock file is taken too.
func lockFolder(ctx context.Context, say func(Level, string)) (unlock func(), nested bool, err error) {
	above, wasSet := os.LookupEnv(lockedVariable)
	l := &locking{file: lockFile{path: lockFileName, timeout: lockAbandoned}, say: say, above: strings.Fields(above)}
	l.system, _ = openLock()
	for first := true; !l.try(first); first = false {
		if first {
			say(Notice, "waiting for another build in this folder to finish")
		}
		select {
		case <-ctx.Done():
			l.release()
			return nil, false, ctx.Err()
		case <-time.After(lockRetry):
		}
	}
	_ = os.Setenv(lockedVariable, strings.Join(append(l.above, l.own...), " "))
	return func() {
		if wasSet {
			_ = os.Setenv(lockedVariable, above)
		} else {
			_ = os.Unsetenv(lockedVariable)
		}
		l.release()
	}, l.nested, nil
}

// try reports whether the build may go ahead.
func (l *locking) try(first bool) bool {
	var systemErr error
	if l.system != nil {
		var free bool
		if free, systemErr = l.system.try(); systemErr == nil && !free {
			l.nested = first && (slices.Contains(l.above, l.system.id) || l.system.heldByAncestor())
			return l.nested
		}
		if l.own = []string{l.system.id}; systemErr == nil && l.system.coversAllHosts() {
			return true
		}
	}
	free, err := l.file.try()
	switch h := parseHolder(l.file.seen); {
	case free:
		l.own = append(l.own, l.file.own.token)
	case err != nil && systemErr != nil:
		l.say(Warning, fmt.Sprintf("another build may run in this folder at the same time, since it cannot be locked: %v", err))
	case err == nil:
		l.nested = slices.Contains(l.above, h.token) || h.isHere() && slices.Contains(slices.Collect(process.Ancestors()), h.pid)
		return l.nested
	}
	return true
}

func (l *locking) release() {
	if l.file.release != nil {
		l.file.release()
	}
	if l.system != nil {
		l.system.close()
	}
}
