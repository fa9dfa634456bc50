package failedinputs

import (
	"errors"
	"io"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/secret"
	"github.com/saggar-build/saggar/internal/store/record"
)

// The errors of a file of which there is to be no copy.
var (
	ErrCredentials = errors.New("it looks like a file of credentials")
	ErrUnmaskable  = errors.New("it holds a secret, and is too large to mask")
)

// IsInstalled reports whether an input belongs to the system or to a Python package.
func IsInstalled(step *record.Step, path string) bool {
	return IsLeft(step, path) || files.IsPythonPackage(path)
}

// Screen returns a file's content without its secrets, or nil if it holds none.
// These are the known ones, private keys, and whatever a file of the project labels.
func Screen(known *secret.Set, path string, installed bool, open func() (io.ReadCloser, int64, error)) ([]byte, error) {
	widen := func(s *secret.Set, content []byte) *secret.Set { return s.WithFile(path, content) }
	if installed {
		known, widen = known.Distinctive(), (*secret.Set).WithKeys
	} else if secret.IsCredentialsFile(path) {
		return nil, ErrCredentials
	}
	source, size, err := open()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if size > MaxText {
		if found, err := known.InStream(source, widen); !found {
			return nil, err
		} else if size > large {
			return nil, ErrUnmaskable
		}
		if source, _, err = open(); err != nil {
			return nil, err
		}
		defer source.Close()
	}
	content := make([]byte, size)
	if _, err := io.ReadFull(source, content); err != nil {
		return nil, err
	}
	if masked, changed := widen(known, content).MaskFile(content); changed {
		return masked, nil
	}
	return nil, nil
}
