package memlimit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/engine/solve"
)

// ledger is a file in which the processes of one machine list their shares, each in
// a slot of its own. A slot counts for as long as its claim is held, so that of a
// process which was killed, or is suspended, does not.
type ledger struct {
	file   *os.File
	claims solve.Claims
	// turn keeps apart the goroutines that want the ledger's claim.
	turn sync.Mutex
}

// listing is a slot's content.
type listing struct {
	// Pool is the same for the processes that are under the same limits. It is 0 in a free slot.
	Pool, Step, Family uint64
	Began              int64
	// Threads is 0 while the command waits.
	Threads, Steady              int64
	Expected, Peak, Used, Growth int64
	Estimate                     int64
	Alone, Stoppable, Stopped    bool
}

// maxSlots bounds what is read of a damaged file.
const maxSlots = 1 << 14

// openLedger returns nil if the home has no place for one.
func openLedger(home string, claims solve.Claims) *ledger {
	host, _ := os.Hostname()
	l, path := &ledger{claims: claims}, filepath.Join(home, "launchers", "v1-"+digest.Of([]byte(host)).Short())
	if home == "" || disk.InFolder(path, func() (err error) {
		l.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, disk.Private)
		return err
	}) != nil {
		return nil
	}
	return l
}

// claim takes a slot, or with -1 the whole ledger.
func (l *ledger) claim(slot int) (release func()) {
	return l.claims.Try(digest.Of(fmt.Append(nil, filepath.Base(l.file.Name()), " ", slot)))
}

// lock is needed to read the ledger, and to take a slot.
func (l *ledger) lock() (unlock func()) {
	l.turn.Lock()
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		if release := l.claim(-1); release != nil {
			return func() {
				release()
				l.turn.Unlock()
			}
		}
		time.Sleep(pause)
	}
}

// take returns the first free slot.
func (l *ledger) take() (slot int, release func()) {
	for ; ; slot++ {
		if release = l.claim(slot); release != nil {
			return slot, release
		}
	}
}

func (l *ledger) write(slot int, entry listing) {
	data, _ := binary.Append(nil, binary.LittleEndian, entry)
	// Unlisted, the command only goes uncounted by others.
	_, _ = l.file.WriteAt(data, int64(slot*len(data)))
}

// read returns the listings of a pool, by slot.
func (l *ledger) read(pool uint64) map[int]listing {
	data, _ := io.ReadAll(io.NewSectionReader(l.file, 0, int64(maxSlots*binary.Size(listing{}))))
	listings, slots := map[int]listing{}, bytes.NewReader(data)
	var entry listing
	for slot := 0; binary.Read(slots, binary.LittleEndian, &entry) == nil; slot++ {
		if entry.Pool != pool {
			continue
		}
		if release := l.claim(slot); release != nil {
			release()
		} else {
			listings[slot] = entry
		}
	}
	return listings
}
