// Package disk is how the stores in Saggar's home use the file system: private
// files, atomic replacement, shared extents, and the space that they take.
package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// Private is the mode of every file in the home. Sources and commands can be
// read from them.
const Private fs.FileMode = 0o600

// ErrNoHome is the error of a write when the user has no home folder.
var ErrNoHome = errors.New("there is no home folder; set SAGGAR_HOME")

// blockSize is what most file systems round a file's size up to.
const blockSize = 4096

// Space returns about how much of a disk a file of this size takes.
func Space(size int64) int64 { return (size + blockSize - 1) / blockSize * blockSize }

// Tally counts what a process has stored. It is safe for concurrent use.
type Tally struct {
	added atomic.Int64
	full  atomic.Bool
}

// Note counts the space of a write, or else its failure.
func (t *Tally) Note(space int64, err error) {
	if err == nil {
		t.added.Add(space)
	} else if isFull(err) {
		t.full.Store(true)
	}
}

// Growth returns the tally so far.
func (t *Tally) Growth() Growth { return Growth{Added: t.added.Load(), Full: t.full.Load()} }

// Growth is what a process did to the size of a store.
type Growth struct {
	// Added is in bytes.
	Added int64
	// Full is set if a write failed for want of space or quota.
	Full bool
}

// InFolder calls place, which puts something at path. If path's folder is
// missing, it makes a private one and tries again. Asking afterwards saves a
// call on nearly every write.
func InFolder(path string, place func() error) error {
	err := place()
	// The new folder may go at once: a record's to a trim, and any to the user.
	for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < 3; tries++ {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			err = place()
		}
	}
	return err
}

// Create makes a new private file, and its folder if need be.
func Create(path string) (file *os.File, err error) {
	err = InFolder(path, func() error {
		file, err = CreateMode(path, Private)
		return err
	})
	return file, err
}

// CreateMode makes a new file, with what the user's umask leaves of mode.
func CreateMode(path string, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|unpolled, mode)
}

// Open opens a regular file for reading.
func Open(path string) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unpolled, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// TempPath returns a path in dir that no other process, on any host, will choose.
func TempPath(dir string) string {
	return filepath.Join(dir, fmt.Sprintf(".saggar-%016x.tmp", rand.Uint64()))
}

// IsTemp reports whether a name is one of TempPath's, or one that a tool has made
// by adding to that.
func IsTemp(name string) bool {
	rest, ok := strings.CutPrefix(name, ".saggar-")
	return ok && len(rest) > 16 && strings.Trim(rest[:16], "0123456789abcdef") == ""
}

// Commit closes a temporary file and moves it to path, unless writing it
// failed. On any error the file is removed. There is no fsync: whatever a crash
// tears fails its checksum.
func Commit(temp *os.File, path string, failed error) error {
	// NFS reports a full quota only on close.
	if err := temp.Close(); failed == nil {
		failed = err
	}
	if failed == nil {
		failed = InFolder(path, func() error { return os.Rename(temp.Name(), path) })
	}
	if failed != nil {
		_ = os.Remove(temp.Name())
	}
	return failed
}

// Replace puts data at path as a private file, all at once, by way of tempDir.
func Replace(path, tempDir string, data []byte) error {
	temp, err := Create(TempPath(tempDir))
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	return Commit(temp, path, err)
}

// Copy makes a new file with the content, mode and time of another.
func Copy(from, to string) error {
	source, info, err := Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := CreateMode(to, Private)
	if err != nil {
		return err
	}
	if !Clone(target, source) {
		_, err = io.Copy(target, source)
	}
	if err = cmp.Or(err, target.Close(), os.Chmod(to, info.Mode()), os.Chtimes(to, time.Time{}, info.ModTime())); err != nil {
		_ = os.Remove(to)
	}
	return err
}
