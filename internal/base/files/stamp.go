package files

import (
	"path/filepath"
	"time"
)

// Stamp is what the file system says of a path without its being read. The
// change time and inode are in it because an edit can keep size and mtime.
type Stamp struct {
	Size     int64
	Modified int64
	Changed  int64
	Inode    uint64
	Kind     Kind
	// Executable is whether the owner may execute a file.
	Executable bool
	// Clock names the clock that dated it: 0 for this machine's, or a file server's.
	Clock uint8
}

// Lstat returns the stamp of a path, without following a final symlink.
func Lstat(path string) Stamp {
	stamp, v := lstat(path)
	if stamp.Kind == Absent || stamp.Kind == Other {
		return stamp
	}
	stamp.Clock = clockOf(v, func() string {
		if stamp.Kind == Folder {
			return path
		}
		return filepath.Dir(path)
	}, stamp.Changed)
	return stamp
}

// Stat returns the stamp of the file that a path leads to.
func Stat(path string) Stamp {
	stamp := Lstat(path)
	if stamp.Kind == Symlink {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return Lstat(target)
		}
	}
	return stamp
}

// granularity is how long after a change a second one could leave the same
// times: a few kernel ticks, or two seconds where there are no fractions.
func (s Stamp) granularity() time.Duration {
	if s.Changed%int64(time.Second) == 0 {
		return 2 * time.Second
	}
	return 20 * time.Millisecond
}

// SettledBy reports whether any change after t is sure to give another stamp.
// Only then may a stamp stand for content that was read after t.
func (s Stamp) SettledBy(t time.Time) bool {
	return s.Changed+int64(s.granularity()) < t.Add(s.skew().least).UnixNano()
}

// ChangedDuring reports whether the last change fell between start and end.
// One dated later than that comes of a clock that jumped, not of an edit.
func (s Stamp) ChangedDuring(start, end time.Time) bool {
	skew := s.skew()
	start, end = start.Add(skew.least), end.Add(skew.most)
	if s.granularity() > time.Second {
		start = start.Add(-s.granularity())
	}
	return s.Changed > start.UnixNano() && s.Changed <= end.Add(2*time.Second).UnixNano()
}
