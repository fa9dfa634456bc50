package files

import (
	"math"
	"os"
	"sync"
	"time"
)

const (
	// mostSkew is beyond any clock that is merely wrong, or set to another zone. An
	// older file has settled on any, so its server is not asked.
	mostSkew = 25 * time.Hour
	// assumedSkew stands in for a server on which nothing can be written. It is
	// twice what Kerberos allows.
	assumedSkew = 10 * time.Minute
	// remeasure bounds the drift.
	remeasure = time.Minute
)

// skew is the range of what must be added to this machine's time to get that of a
// file system.
type skew struct{ least, most time.Duration }

// A serverClock dates the files of one volume that is not local.
type serverClock struct {
	volume volume

	mu sync.Mutex
	// folder holds the latest change that was seen, so it is likely to be writable.
	folder  string
	changed int64
	skew    skew
	// measured is when skew was found.
	measured time.Time
}

var (
	// clockIDs maps each volume that has been seen to its Stamp.Clock.
	clockIDs sync.Map
	// clocks has no entry for 0, which is this machine's.
	clocks   [math.MaxUint8 + 1]*serverClock
	clocksMu sync.Mutex
	lastID   uint8
)

// clockOf names the clock that dated a change in a folder of a volume.
func clockOf(v volume, folder func() string, changed int64) uint8 {
	known, ok := clockIDs.Load(v)
	if !ok {
		known = addVolume(v, isLocal(folder()))
	}
	id := known.(uint8)
	if c := clocks[id]; c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if changed > c.changed {
			c.folder, c.changed = folder(), changed
		}
	}
	return id
}

func addVolume(v volume, local bool) uint8 {
	clocksMu.Lock()
	defer clocksMu.Unlock()
	if id, ok := clockIDs.Load(v); ok {
		return id.(uint8)
	}
	var id uint8
	if !local {
		// Past the last id, volumes share its clock.
		if lastID < math.MaxUint8 {
			lastID++
			clocks[lastID] = &serverClock{volume: v}
		}
		id = lastID
	}
	clockIDs.Store(v, id)
	return id
}

// skew says how the clock that dated the stamp differs from this machine's.
func (s Stamp) skew() skew {
	c := clocks[s.Clock]
	if c == nil || time.Since(time.Unix(0, s.Changed)) > mostSkew {
		return skew{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.measured) > remeasure {
		c.skew, c.measured = c.measure(), time.Now()
	}
	return c.skew
}

// measure has the server date a new file, in the build folder if that is there.
func (c *serverClock) measure() skew {
	for _, folder := range []string{".", c.folder} {
		if _, v := lstat(folder); v != c.volume {
			continue
		}
		before := time.Now()
		file, err := os.CreateTemp(folder, ".saggar_clock-")
		if err != nil {
			continue
		}
		after := time.Now()
		stamp, _ := lstat(file.Name())
		_, _ = file.Close(), os.Remove(file.Name())
		if stamp.Kind == File {
			return skewOf(stamp, before, after)
		}
	}
	return skew{-assumedSkew, assumedSkew}
}

// skewOf compares a file's stamp with the times between which it was made.
func skewOf(stamp Stamp, before, after time.Time) skew {
	dated := time.Unix(0, stamp.Changed)
	found := skew{dated.Sub(after), dated.Add(stamp.granularity()).Sub(before)}
	if found.least <= 0 && found.most >= 0 {
		return skew{}
	}
	return found
}
