package include

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saggar-build/saggar/toolchain"
)

const (
	// settleTime is how long a file must have been seen unchanged before its scan is
	// remembered. Until then it could change again without its times showing it.
	settleTime = 2 * time.Second
	// settledAge needs no such wait, even if a server with a wrong clock dated the file.
	settledAge = 25 * time.Hour
)

// Scanner reads sources, and remembers each until it changes. The zero value is
// ready, and it is safe for concurrent use.
type Scanner struct {
	scans sync.Map // absolute path → scanned
}

type version struct{ size, modified, changed int64 }

type scanned struct {
	version version
	// seen is when the version was first seen, and source nil until it has settled.
	seen   time.Time
	source *source
}

func (s *Scanner) scan(path string) (*source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return &source{}, nil
	}
	current := version{info.Size(), info.ModTime().UnixNano(), changeTime(info)}
	known := scanned{version: current, seen: time.Now()}
	if earlier, ok := s.scans.Load(path); ok && earlier.(scanned).version == current {
		if known = earlier.(scanned); known.source != nil {
			return known.source, nil
		}
	}
	settled := time.Since(known.seen) > settleTime || time.Since(time.Unix(0, current.changed)) > settledAge
	text, err := readText(path, info.Size())
	if err != nil {
		return nil, err
	}
	found := scan(text)
	if settled {
		known.source = found
	}
	s.scans.Store(path, known)
	return found, nil
}

// readText returns nothing for a binary file, such as a precompiled header or
// the compiler itself, without reading all of it.
func readText(path string, size int64) ([]byte, error) {
	const headSize = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	head := make([]byte, min(size, headSize))
	if _, err := io.ReadFull(file, head); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	if bytes.HasPrefix(head, []byte("\xff\xfe")) {
		// UTF-16, which MSVC accepts. Only its ASCII is of interest.
		rest, err := io.ReadAll(file)
		return bytes.ReplaceAll(slices.Concat(head[2:], rest), []byte{0}, nil), err
	}
	// Compilers pass over a stray zero byte, but no source has many.
	if bytes.Count(head, []byte{0}) > len(head)/64+1 {
		return nil, nil
	}
	if size <= headSize {
		return head, nil
	}
	rest, err := io.ReadAll(file)
	return append(head, rest...), err
}

// Sources are the files that a compile read, each scanned once.
type Sources struct {
	files []sourceFile
}

type sourceFile struct {
	name string
	*source
}

// Read scans files, whose paths are taken from dir. Those that are gone or are
// not text hold nothing.
func (s *Scanner) Read(dir string, files []string) Sources {
	read := Sources{make([]sourceFile, len(files))}
	var taken atomic.Int64
	work := func() {
		for i := taken.Add(1) - 1; i < int64(len(files)); i = taken.Add(1) - 1 {
			found, err := s.scan(toolchain.Abs(dir, files[i]))
			if err != nil {
				found = &source{}
			}
			read.files[i] = sourceFile{files[i], found}
		}
	}
	const filesPerWorker = 512
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, len(files)/filesPerWorker) {
		others.Go(work)
	}
	work()
	others.Wait()
	return read
}

func scanDefines(defines []string) *source {
	var text bytes.Buffer
	for _, define := range defines {
		text.WriteString("#define " + strings.Replace(define, "=", " ", 1) + "\n")
	}
	return scan(text.Bytes())
}
