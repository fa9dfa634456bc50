package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/keep"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/replay"
)

// input is something that a bundle holds.
type input struct {
	files.Entry
	keep.Detail
	size int64
	// masked is the content, if secrets were taken out of it. Entry then has its digest.
	masked []byte
}

// choose decides what goes in, and notes in contents what does not.
func choose(s *replay.Subject, contents *Contents) ([]input, error) {
	var inputs []input
	var lost []string
	tools, secrets := s.ToolFiles(), record.SecretsOf(s.Step)
	for _, entry := range s.Inputs {
		if entry.Kind == files.Absent || entry.Kind == files.Other || isSettings(s, entry) {
			continue
		}
		// A link reads libraries that its tools also load.
		if tools[entry.Path] && !s.Whole && (!replay.IsSharedLibrary(entry.Path) || s.Kind == driver.Compile || files.IsSystem(entry.Path)) {
			continue
		}
		in := input{Entry: entry, Detail: s.Detail(entry)}
		var err error
		switch {
		case entry.Kind == files.Folder:
			in.Digest = digest.Digest{}
		case entry.Kind == files.Symlink && in.Target == "":
			err = replay.ErrLost
		case entry.Kind == files.File && !entry.Digest.IsZero():
			err = in.examine(s, secrets)
		}
		switch {
		case errors.Is(err, errCredentials):
			contents.LeftOut = append(contents.LeftOut, entry.Path+": "+err.Error())
		case errors.Is(err, replay.ErrLost) && keep.IsLeft(s.Step, entry.Path):
			contents.LeftOut = append(contents.LeftOut, entry.Path+": it has changed since the step ran")
		case errors.Is(err, replay.ErrLost):
			lost = append(lost, entry.Path)
		case err != nil:
			return nil, err
		default:
			inputs = append(inputs, in)
		}
	}
	if len(lost) > 0 {
		return nil, fmt.Errorf("%s read files that have changed or gone, and of which there is no copy:%s", s.Name(), replay.Listing(lost))
	}
	return inputs, nil
}

// isSettings knows the machine's configuration and locales, which tools read as
// they start. Symlinks there lead to programs and libraries.
func isSettings(s *replay.Subject, entry files.Entry) bool {
	return entry.Kind != files.Symlink && keep.IsLeft(s.Step, entry.Path) && (files.Within(entry.Path, "/etc") ||
		slices.ContainsFunc([]string{"/locale/", "/gconv/", "/zoneinfo/"}, func(part string) bool {
			return strings.Contains(entry.Path, part) && !strings.Contains(entry.Path, "/include/")
		}))
}

var errCredentials = errors.New("it looks like a file of credentials")

// examine measures a file, and takes secrets out of it unless it was installed.
func (in *input) examine(s *replay.Subject, secrets record.Secrets) error {
	source := in.Entry
	if !in.Masked.IsZero() {
		source.Digest = in.Masked
	}
	content, size, err := s.Open(source)
	if err != nil {
		return err
	}
	defer content.Close()
	if in.size = size; size > keep.MaxText || keep.IsLeft(s.Step, in.Path) || files.IsPythonPackage(in.Path) {
		return nil
	}
	text, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if holdsCredentials(in.Path, text) {
		return errCredentials
	}
	if masked := secrets.MaskFile(text); digest.Of(masked) != in.Digest {
		in.masked, in.size, in.Digest = masked, int64(len(masked)), digest.Of(masked)
	}
	return nil
}

func holdsCredentials(path string, content []byte) bool {
	name := filepath.Base(path)
	firstLine, _, _ := bytes.Cut(bytes.TrimSpace(content), []byte("\n"))
	return slices.Contains([]string{".env", ".netrc", "_netrc", ".pypirc", ".npmrc", ".git-credentials", "credentials"}, name) ||
		strings.HasPrefix(name, ".env.") || bytes.HasPrefix(firstLine, []byte("-----BEGIN")) && bytes.Contains(firstLine, []byte("PRIVATE KEY"))
}

// open returns the content that the bundle is to hold.
func (in *input) open(s *replay.Subject) (io.ReadCloser, error) {
	if in.masked != nil || in.Digest.IsZero() {
		return io.NopCloser(bytes.NewReader(in.masked)), nil
	}
	content, _, err := s.Open(in.Entry)
	return content, err
}

// newMover moves the paths that the bundle holds. Of the system's, those are its
// files and their folders, but not the ones that every machine has, as /usr/lib.
func newMover(s *replay.Subject, inputs []input) *replay.Mover {
	m := new(replay.Mover)
	paths := s.Folders()
	for _, in := range inputs {
		if in.Kind == files.File || !files.IsSystem(in.Path) {
			paths = append(paths, in.Path)
		}
	}
	for _, path := range paths {
		for ; path != filepath.Dir(path); path = filepath.Dir(path) {
			if !s.Whole && files.IsSystem(path) && strings.Count(filepath.ToSlash(path), "/") <= 2 {
				break
			}
			m.Set(path, true)
		}
	}
	if !s.Whole {
		for _, tool := range s.Tools {
			for _, file := range tool.Files {
				if folder := filepath.Dir(file.Path); filepath.Base(folder) == "bin" {
					m.Set(folder, false)
				} else if file.Kind == files.File && !replay.IsSharedLibrary(file.Path) {
					m.Set(file.Path, false)
				}
			}
		}
	}
	return m
}
