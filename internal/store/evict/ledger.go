package evict

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/store/cache"
)

const (
	// ledgerHeader is the first line: when the home was last counted, and when
	// and at what size it last met a full disk. Each further line is a number of
	// bytes to add.
	ledgerHeader = "saggar usage 1 counted %d full %d %d\n"
	// maxLedgerSize is reached after some thousands of builds.
	maxLedgerSize = 32 << 10

	// recountAfter bounds the drift from killed builds, and from appends that
	// NFS lost.
	recountAfter = 7 * 24 * time.Hour
	// fullRemembered is how long a full disk keeps the limit down.
	fullRemembered = 7 * 24 * time.Hour
	// minCeiling keeps the cache of some use after something else filled the disk.
	minCeiling = 1 << 20
)

// ledger estimates a home's size, so that a build need not scan it. The zero
// value stands for a missing or damaged one.
type ledger struct {
	size     int64
	counted  time.Time
	fullAt   time.Time
	fullSize int64
}

// ledgerPath has a name that no file of the user's would have.
func ledgerPath(home string) string { return filepath.Join(home, "cache", "saggar-usage") }

func (l ledger) trusted() bool { return time.Since(l.counted).Abs() < recountAfter }

// ceiling is the limit that a full disk has taught.
func (l ledger) ceiling() int64 {
	if time.Since(l.fullAt).Abs() > fullRemembered {
		return math.MaxInt64
	}
	return max(l.fullSize/2, minCeiling)
}

func (l ledger) write(home string) error {
	text := fmt.Appendf(nil, ledgerHeader+"%d\n", l.counted.Unix(), max(l.fullAt.Unix(), 0), l.fullSize, l.size)
	return disk.Replace(ledgerPath(home), cache.Open(home).TempDir(), text)
}

func readLedger(home string) ledger {
	if home == "" {
		return ledger{}
	}
	file, _, err := disk.Open(ledgerPath(home))
	if err != nil {
		return ledger{}
	}
	defer file.Close()
	return parseLedger(file)
}

// addToLedger returns the ledger with the addition.
func addToLedger(home string, added int64) ledger {
	file, err := os.OpenFile(ledgerPath(home), os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return ledger{}
	}
	defer file.Close()
	_, err = fmt.Fprintln(file, added)
	book := parseLedger(file)
	if err != nil {
		book.counted = time.Time{}
	}
	return book
}

func parseLedger(file *os.File) ledger {
	data, err := io.ReadAll(io.NewSectionReader(file, 0, maxLedgerSize))
	header, additions, _ := strings.Cut(string(data), "\n")
	var book ledger
	var counted, fullAt int64
	if _, malformed := fmt.Sscanf(header+"\n", ledgerHeader, &counted, &fullAt, &book.fullSize); err != nil || malformed != nil {
		return ledger{}
	}
	book.fullAt = time.Unix(fullAt, 0)
	whole := len(data) < maxLedgerSize && strings.HasSuffix(additions, "\n")
	for line := range strings.Lines(additions) {
		added, err := strconv.ParseInt(strings.TrimSuffix(line, "\n"), 10, 56)
		whole = whole && err == nil
		book.size += added
	}
	if whole && book.size >= 0 {
		book.counted = time.Unix(counted, 0)
	}
	book.size = max(book.size, 0)
	return book
}
