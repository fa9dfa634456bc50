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

// shelf holds the user's files while steps run again, and samples of the outputs
// that came out otherwise. It is safe for concurrent use.
type shelf struct {
	*backup.Store

	mu sync.Mutex
	// away holds the paths whose own files are on the shelf.
	away map[string]bool
	// spares has a way to a copy of each file that a step might edit.
	spares map[string]func() (string, error)
	// err is the first failure to put something back.
	err error
}

// newShelf uses the build folder or, if that cannot be written, the folder of its logs.
func newShelf(dir, stateDir string, targets []string) (*shelf, error) {
	store, err := backup.New(dir, targets)
	if err != nil {
		store, err = backup.New(stateDir, targets)
	}
	return &shelf{Store: store, away: map[string]bool{}, spares: map[string]func() (string, error){}}, err
}

func (s *shelf) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *shelf) restored(path string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.away, path)
	if err != nil {
		s.err = cmp.Or(s.err, fmt.Errorf("%s could not be put back, which the next build will try again: %w", path, err))
	}
}

// loan is the places of one step's files, lent to a run.
type loan struct {
	// originals are the step's outputs as the user's build left them.
	originals map[string]files.Entry
	shelf     *shelf
	// kept has where each path's file is now, or "" if there was none.
	kept map[string]string
}

func (l *loan) begin(s *shelf, paths []string) error {
	l.shelf, l.kept = s, map[string]string{}
	for _, path := range paths {
		place, err := s.MoveAside(path)
		if err != nil {
			return err
		}
		l.kept[path] = place
		s.mu.Lock()
		s.away[path] = true
		s.mu.Unlock()
	}
	return nil
}

// end puts the user's files back. It does nothing if they are there.
func (l *loan) end() {
	for path, place := range l.kept {
		l.shelf.restored(path, l.shelf.PutBack(path, place))
	}
	l.kept = nil
}

// protect copies those of some files that are the user's own, and returns what
// puts back any that has changed since.
func (s *shelf) protect(paths []string) (repair func(), err error) {
	type protected struct {
		path, spare string
		stamp       files.Stamp
	}
	var all []protected
	for _, path := range paths {
		stamp := files.Lstat(path)
		if spare := s.spareOf(path); spare != nil && stamp.Kind == files.File {
			place, err := spare()
			if err != nil {
				return nil, err
			}
			all = append(all, protected{path, place, stamp})
		}
	}
	return func() {
		for _, p := range all {
			if files.Lstat(p.path) != p.stamp {
				s.restored(p.path, s.Revert(p.path, p.spare))
			}
		}
	}, nil
}

// spareOf returns nil for a file that is a run's own.
func (s *shelf) spareOf(path string) func() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.away[path] {
		return nil
	}
	if s.spares[path] == nil {
		s.spares[path] = sync.OnceValues(func() (string, error) { return s.Copy(path) })
	}
	return s.spares[path]
}

// keepSample copies an output as it is now. Without the copy, a difference is
// still found, and only not shown.
func (s *shelf) keepSample(output files.Entry) {
	place := filepath.Join(s.Scratch(), output.Digest.String())
	if output.Kind == files.File {
		_ = disk.Copy(output.Path, place)
	} else if target, err := os.Readlink(output.Path); err == nil {
		_ = os.WriteFile(place, []byte(target), disk.Private)
	}
}

// sample returns a file with the content that an output had: a kept one, or else
// the user's own if that is the same.
func (s *shelf) sample(output, original files.Entry) string {
	if output == original && output.Kind == files.File {
		return output.Path
	}
	return filepath.Join(s.Scratch(), output.Digest.String())
}
