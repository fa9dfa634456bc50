// Package actionlock lets the builds that share a home agree on which of them runs an
// action, so that the others can wait for its result.
//
// A claim is a lock on one byte of an empty file. The system drops it with its
// process, so a killed build leaves none. Claims only save work: where there are
// no locks, every one is granted.
package actionlock

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"sync"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/disk"
)

const fileName = "claims-v1"

// Table is one process's claims in a home. It is safe for concurrent use.
type Table struct {
	// file is nil if it cannot be opened. It stays open, since closing any
	// descriptor of it would drop all of the process's locks.
	file func() *os.File

	mu sync.Mutex
	// held keeps apart the steps of this process, which the system takes for one.
	held map[int64]bool
}

// Open returns the table of a home, which may be empty. It touches no file.
func Open(home string) *Table {
	return &Table{held: map[int64]bool{}, file: sync.OnceValue(func() (file *os.File) {
		if path := filepath.Join(home, fileName); home != "" {
			_ = disk.InFolder(path, func() (err error) {
				file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
				return err
			})
		}
		return file
	})}
}

// Try claims an action. It returns nil if another step is at work on it.
func (t *Table) Try(key digest.Digest) (release func()) {
	at, file := int64(binary.LittleEndian.Uint64(key[:])>>2), t.file()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held[at] || file != nil && !lock(file, at) {
		return nil
	}
	t.held[at] = true
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if delete(t.held, at); file != nil {
			unlock(file, at)
		}
	}
}
