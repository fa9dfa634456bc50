// Package backup holds a build folder's files while verification runs their steps
// again. Each is written down before it is touched, so that after a kill the next
// build can put it back.
package backup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/files"
)

const (
	// folderName holds a folder for each Store, which has the names below.
	folderName  = ".saggar_verify"
	journalName = "journal"
	scratchName = "scratch"
	// restoredName is the journal's once all files are back.
	restoredName = "restored"

	// A journal is its header, the targets, and an entry for each file: whether it
	// was copied and not moved, its path, and where it is kept.
	journalHeader = "saggar backup 1\n"
	entryFormat   = "%t %q %q\n"
	// heartbeat is how often the journal is touched. Its time then tells when the
	// process died.
	heartbeat = 50 * time.Millisecond
)

// Store is one verification's backup. It is safe for concurrent use.
type Store struct {
	// root is the folder that holds folderName. Paths within it are noted
	// relative to it, since it may be moved or copied.
	root, dir  string
	journal    *os.File
	stop       chan struct{}
	heartbeats sync.WaitGroup

	mu    sync.Mutex
	count int
	// out counts the files that have yet to be put back.
	out int
}

func targetsLine(targets []string) string { return fmt.Sprintf("%q\n", targets) }

// New makes a Store in root, which is a real path, for a verification of targets.
func New(root string, targets []string) (*Store, error) {
	parent := filepath.Join(root, folderName)
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, err
	}
	s := &Store{root: root, dir: dir, stop: make(chan struct{})}
	if s.journal, err = disk.Create(filepath.Join(dir, journalName)); err == nil {
		if _, err = s.journal.WriteString(journalHeader + targetsLine(targets)); err == nil {
			err = os.Mkdir(s.Scratch(), 0o700)
		}
	}
	s.heartbeats.Go(s.runHeartbeat)
	if err != nil {
		s.Close(false)
		return nil, err
	}
	return s, nil
}

// runHeartbeat writes, since a time that is set would be by our clock and not the file system's.
func (s *Store) runHeartbeat() {
	for {
		select {
		case <-s.stop:
			return
		case <-time.After(heartbeat):
			_, _ = s.journal.WriteAt([]byte(journalHeader), 0)
		}
	}
}

// Scratch is a folder for what need not be kept.
func (s *Store) Scratch() string { return filepath.Join(s.dir, scratchName) }

// Close removes the Store. If a file could not be put back, that is left to Recover.
// If the next build will run steps again, the copies are left to Release.
func (s *Store) Close(reruns bool) {
	close(s.stop)
	s.heartbeats.Wait()
	_ = s.journal.Close()
	switch {
	case s.out > 0:
	case reruns:
		_ = markRestored(s.dir)
	default:
		_ = os.RemoveAll(s.dir)
		_ = os.Remove(filepath.Dir(s.dir))
	}
}

// MoveAside takes a file out of its place. It returns where to, or "" if there
// was none. A file outside the root stays in its folder, under another name, so
// that deleting the root does not lose it.
func (s *Store) MoveAside(path string) (place string, err error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	places := []string{disk.TempPath(filepath.Dir(path))}
	if files.Within(path, s.root) {
		// This fails if the file is on another file system.
		places = append([]string{s.newPlace(path)}, places...)
	}
	for _, place = range places {
		if err = s.note(false, path, place); err != nil {
			break
		}
		if err = os.Rename(path, place); err == nil {
			s.addOut(1)
			return place, nil
		}
	}
	return "", err
}

// PutBack undoes MoveAside, in place of whatever a step has left there.
func (s *Store) PutBack(path, place string) error {
	err := os.RemoveAll(path)
	if place == "" {
		return err
	}
	if err = disk.InFolder(path, func() error { return os.Rename(place, path) }); err == nil {
		s.addOut(-1)
	}
	return err
}

// Copy keeps a copy of a file that a step may edit, and returns where.
func (s *Store) Copy(path string) (place string, err error) {
	// Only a whole copy gets the name that the journal has.
	temp, place := disk.TempPath(s.Scratch()), s.newPlace(path)
	if err = s.note(true, path, place); err == nil {
		if err = disk.Copy(path, temp); err == nil {
			err = os.Rename(temp, place)
		}
	}
	return place, err
}

// Revert replaces a file by its Copy, all at once, since others may be reading it.
func (s *Store) Revert(path, place string) error {
	err := copyOver(place, path)
	if err != nil {
		s.addOut(1)
	}
	return err
}

func copyOver(from, to string) error {
	temp := disk.TempPath(filepath.Dir(to))
	defer os.Remove(temp)
	if err := disk.Copy(from, temp); err != nil {
		return err
	}
	return os.Rename(temp, to)
}

func (s *Store) newPlace(path string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	return filepath.Join(s.dir, fmt.Sprintf("%d-%.50s", s.count, filepath.Base(path)))
}

func (s *Store) addOut(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out += n
}

func (s *Store) note(copied bool, path, place string) error {
	relative := func(path string) string {
		if inside, err := filepath.Rel(s.root, path); err == nil && filepath.IsLocal(inside) {
			return inside
		}
		return path
	}
	_, err := fmt.Fprintf(s.journal, entryFormat, copied, relative(path), relative(place))
	return err
}
