package record

import (
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Build describes one run of Saggar.
type Build struct {
	// ID names the record. IDs sort by the time at which builds started.
	ID string
	// Args is the command line, with the program's name.
	Args []string
	// Dir is the build folder, absolute.
	Dir  string
	Host string
	// Version is Saggar's.
	Version string
	Start   time.Time

	// The Writer works out the rest.

	// Finished is false while the build runs, and for ever if it was killed.
	// Duration then reaches to the end of its last step, and ExitCode is 0.
	Finished bool
	Duration time.Duration
	ExitCode int
	Counts   Counts
	// SourceDirs are the folders of the steps' sources, absolute. Of very many,
	// only the first are kept.
	SourceDirs []string
}

// Counts sums up a build's steps.
type Counts struct {
	Ran, Cached, Remote, Failed int
	// Saved is the time that the cache spared.
	Saved time.Duration
}

// Total is the number of steps.
func (c Counts) Total() int { return c.Ran + c.Cached + c.Remote + c.Failed }

// Add counts more steps.
func (c *Counts) Add(more Counts) {
	c.Ran += more.Ran
	c.Cached += more.Cached
	c.Remote += more.Remote
	c.Failed += more.Failed
	c.Saved += more.Saved
}

const maxSourceDirs = 1000

// summary works out a Build's Counts and SourceDirs from its steps.
type summary struct {
	counts     Counts
	sourceDirs []string
	// spelled holds the build folder and source folder of each of sourceDirs.
	spelled map[[2]string]bool
}

func (s *summary) add(step *Step) {
	switch step.Result {
	case Ran:
		s.counts.Ran++
	case Cached:
		s.counts.Cached++
	case Remote:
		s.counts.Remote++
	case Failed:
		s.counts.Failed++
	}
	s.counts.Saved += step.Saved
	if s.spelled == nil {
		s.spelled = map[[2]string]bool{}
	}
	for _, source := range step.Sources {
		if len(s.sourceDirs) == maxSourceDirs {
			return
		}
		dir, _ := filepath.Split(source)
		if key := [2]string{step.Dir, dir}; !s.spelled[key] {
			s.spelled[key] = true
			s.sourceDirs = append(s.sourceDirs, absolute(step.Dir, dir))
		}
	}
}

// absolute resolves a path as a front end spells it.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// A build's ID is 42 bits of Unix time in milliseconds, then 18 random bits, in
// base 32 without the letters that look like digits.
const (
	idLength   = 12
	idAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"
)

func newID(start time.Time) string {
	bits := uint64(start.UnixMilli())<<18 | rand.Uint64N(1<<18)
	var id [idLength]byte
	for i := idLength - 1; i >= 0; i-- {
		id[i] = idAlphabet[bits%32]
		bits /= 32
	}
	return string(id[:])
}

func isID(text string) bool { return len(text) == idLength && strings.Trim(text, idAlphabet) == "" }

// stepID is BUILD.N for the Nth step, from 1, of a record's first part, and
// BUILD.PART.N in the others.
func stepID(build string, part, n int) string {
	if part > 0 {
		build += "." + strconv.Itoa(part)
	}
	return build + "." + strconv.Itoa(n)
}
