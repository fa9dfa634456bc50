package verify

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/build/backup"
)

// backups holds the user's files while steps run again, and copies of the outputs
// that differed. It is safe for concurrent use.
type backups struct {
	*backup.Store

	mu sync.Mutex
	// movedAside holds the paths whose original files are in the Store.
	movedAside map[string]bool
	// copies has, for each file that a step might edit, a function that backs it up
	// once.
	copies map[string]func() (string, error)
	// err is the first failure to put something back.
	err error
}

// newBackups uses the build folder or, if that cannot be written, the folder of its logs.
func newBackups(dir, stateDir string, targets []string) (*backups, error) {
	store, err := backup.New(dir, targets)
	if err != nil {
		store, err = backup.New(stateDir, targets)
	}
	return &backups{Store: store, movedAside: map[string]bool{}, copies: map[string]func() (string, error){}}, err
}

func (s *backups) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *backups) restored(path string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.movedAside, path)
	if err != nil {
		s.err = cmp.Or(s.err, fmt.Errorf("%s could not be put back, which the next build will try again: %w", path, err))
	}
}

// movedFiles are one step's files, moved aside while it runs again.
type movedFiles struct {
	// originals are the step's outputs as the user's build left them.
	originals map[string]files.Entry
	backups   *backups
	// kept has where each path's file is now, or "" if there was none.
	kept map[string]string
}

func (l *movedFiles) begin(s *backups, paths []string) error {
	l.backups, l.kept = s, map[string]string{}
	for _, path := range paths {
		place, err := s.MoveAside(path)
		if err != nil {
			return err
		}
		l.kept[path] = place
		s.mu.Lock()
		s.movedAside[path] = true
		s.mu.Unlock()
	}
	return nil
}

// end puts the user's files back. It does nothing if they are there.
func (l *movedFiles) end() {
	for path, place := range l.kept {
		l.backups.restored(path, l.backups.PutBack(path, place))
	}
	l.kept = nil
}

// protect copies those of some files that are the user's own, and returns what
// puts back any that has changed since.
func (s *backups) protect(paths []string) (repair func(), err error) {
	type protected struct {
		path, backupCopy string
		stamp            files.Stamp
	}
	var all []protected
	for _, path := range paths {
		stamp := files.Lstat(path)
		if backupCopy := s.copyOf(path); backupCopy != nil && stamp.Kind == files.File {
			place, err := backupCopy()
			if err != nil {
				return nil, err
			}
			all = append(all, protected{path, place, stamp})
		}
	}
	return func() {
		for _, p := range all {
			if files.Lstat(p.path) != p.stamp {
				s.restored(p.path, s.Revert(p.path, p.backupCopy))
			}
		}
	}, nil
}

// copyOf returns the function that backs a file up, or nil if the original has been
// moved aside.
func (s *backups) copyOf(path string) func() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.movedAside[path] {
		return nil
	}
	if s.copies[path] == nil {
		s.copies[path] = sync.OnceValues(func() (string, error) { return s.Copy(path) })
	}
	return s.copies[path]
}

// keepSample copies an output as it is now. Without the copy, a difference is
// still found, and only not shown.
func (s *backups) keepSample(output files.Entry) {
	place := filepath.Join(s.Scratch(), output.Digest.String())
	if output.Kind == files.File {
		_ = disk.Copy(output.Path, place)
	} else if target, err := os.Readlink(output.Path); err == nil {
		_ = os.WriteFile(place, []byte(target), disk.Private)
	}
}

// sample returns a file with the content that an output had: a kept one, or else
// the user's own if that is the same.
func (s *backups) sample(output, original files.Entry) string {
	if output == original && output.Kind == files.File {
		return output.Path
	}
	return filepath.Join(s.Scratch(), output.Digest.String())
}
