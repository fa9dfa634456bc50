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

// settleTime is how old a file must be before its scan is remembered. A younger
// one could change again without its times showing it.
const settleTime = 2 * time.Second

// Scanner reads sources, and remembers each until it changes. The zero value is
// ready, and it is safe for concurrent use.
type Scanner struct {
	scans sync.Map // absolute path → scanned
	links sync.Map // absolute folder → *linkIndex
}

type version struct{ size, modified, changed int64 }

type scanned struct {
	version version
	source  *source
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
	if known, ok := s.scans.Load(path); ok && known.(scanned).version == current {
		return known.(scanned).source, nil
	}
	settled := time.Since(time.Unix(0, current.changed)) > settleTime
	text, err := readText(path, info.Size())
	if err != nil {
		return nil, err
	}
	found := scan(text)
	if settled {
		s.scans.Store(path, scanned{current, found})
	}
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
	scanner *Scanner
	files   []sourceFile
}

type sourceFile struct {
	// name is as it was given, and path is absolute.
	name, path string
	*source
}

// Read scans files, whose paths are taken from dir. Those that are gone or are
// not text hold nothing.
func (s *Scanner) Read(dir string, files []string) Sources {
	read := Sources{s, make([]sourceFile, len(files))}
	var taken atomic.Int64
	work := func() {
		for i := taken.Add(1) - 1; i < int64(len(files)); i = taken.Add(1) - 1 {
			path := toolchain.Abs(dir, files[i])
			found, err := s.scan(path)
			if err != nil {
				found = &source{}
			}
			read.files[i] = sourceFile{files[i], path, found}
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

// ClockUse is a mention of __DATE__, __TIME__ or __TIMESTAMP__.
type ClockUse struct {
	Macro string
	// File is empty for the command line.
	File string
}

// Clock lists the first mention of each time macro, outside comments and
// strings, in the files and in a compile's NAME=value definitions.
func (s Sources) Clock(defines []string) []ClockUse {
	var uses []ClockUse
	note := func(found *source, file string) {
		for _, macro := range found.clock {
			if !slices.ContainsFunc(uses, func(use ClockUse) bool { return use.Macro == macro }) {
				uses = append(uses, ClockUse{macro, file})
			}
		}
	}
	note(scanDefines(defines), "")
	for _, file := range s.files {
		note(file.source, file.name)
	}
	return uses
}

func scanDefines(defines []string) *source {
	var text bytes.Buffer
	for _, define := range defines {
		text.WriteString("#define " + strings.Replace(define, "=", " ", 1) + "\n")
	}
	return scan(text.Bytes())
}
