package ninja

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"
	"unsafe"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/units"
)

// sources are the files that a manifest was read from.
type sources struct {
	readFile func(path string) (string, error)
	paths    []string
	// stamps are from before each file was read.
	stamps []files.Stamp
	seen   map[string]bool
	// size counts each file once.
	size    int64
	repeats int
	// unsettled is set if a file could change again and keep its stamp.
	unsettled bool
}

func (s *sources) read(path string) (text string, repeated bool, err error) {
	if s.seen[path] {
		s.repeats++
		text, err = s.readFile(path)
		return text, true, err
	}
	now := time.Now()
	stamp := files.Stat(path)
	if text, err = s.readFile(path); err != nil {
		return "", false, err
	}
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	s.seen[path] = true
	s.paths, s.stamps = append(s.paths, path), append(s.stamps, stamp)
	s.size += int64(len(text))
	s.unsettled = s.unsettled || stamp.Kind != files.File || !stamp.SettledBy(now)
	return text, false, nil
}

func readFile(path string) (string, error) {
	data, err := readLimited(path)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		// Callers of ninja know the C library's wording, which starts with a capital.
		reason := pathError.Err.Error()
		return "", fmt.Errorf("loading '%s': %s%s", path, strings.ToUpper(reason[:1]), reason[1:])
	} else if err != nil {
		return "", fmt.Errorf("loading '%s': %w", path, err)
	}
	return unsafe.String(unsafe.SliceData(data), len(data)), nil
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	limit := int64(maxFileSize)
	if !info.Mode().IsRegular() {
		limit = maxStreamSize
	}
	if info.Size() <= limit {
		data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		if size, err := data.ReadFrom(io.LimitReader(file, limit+1)); size <= limit {
			return data.Bytes(), err
		}
	}
	return nil, fmt.Errorf("larger than the limit of %s", units.Size(limit))
}
