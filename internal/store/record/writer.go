package record

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/secret"
)

const (
	// maxOutput is how much of a step's output is kept.
	maxOutput = 1 << 20
	// Once a part holds outputBudget of output, further steps keep smallOutput,
	// or smallFailedOutput if they failed.
	outputBudget      = 64 << 20
	smallOutput       = 2 << 10
	smallFailedOutput = 64 << 10
)

// Writer writes one process's part of a record. It is safe for concurrent use.
type Writer struct {
	home   string
	masker masker
	tally  disk.Tally

	mu      sync.Mutex
	build   Build
	file    *os.File
	part    int
	steps   int
	output  int
	size    int64
	summary summary
	uses    cacheUses
	encoder stepEncoder
	buffer  codec.Encoder
	// failedSecrets holds those of each step that failed, by its ID, for its diagnosis.
	failedSecrets map[string]*secret.Set
	// err is the first failure. Nothing after a torn frame could be read.
	err error
}

// Begin starts the record of a build. It touches no file until Add or Keep. It
// fills in b's Start, ID and Host if they are unset. Given the ID of another Writer,
// perhaps in another process, it adds to the same record.
func Begin(home string, b Build) *Writer {
	if b.Start.IsZero() {
		b.Start = time.Now()
	}
	if !isID(b.ID) {
		b.ID = newID(b.Start)
	}
	return &Writer{home: home, build: b, masker: masker{args: b.Args}, failedSecrets: map[string]*secret.Set{}}
}

// ID returns the ID of the build.
func (w *Writer) ID() string { return w.build.ID }

// Growth returns what this Writer has added to the home.
func (w *Writer) Growth() disk.Growth { return w.tally.Growth() }

// Add records a step, with its secrets masked and a very long output shortened,
// and returns its ID. From then on, readers see it, even if the build is killed.
// Add does not change step. After one error, every Add returns that error.
func (w *Writer) Add(step *Step) (string, error) {
	masked, secrets := w.masker.mask(step)

	w.mu.Lock()
	defer w.mu.Unlock()
	w.buffer.Data = w.buffer.Data[:0]
	if w.file == nil && w.err == nil {
		w.err = w.create()
	}
	if w.err != nil {
		return "", w.err
	}
	masked.Output = shorten(masked.Output, w.outputLimit(step.Result))
	w.bufferUses()
	w.encoder.encode(&w.buffer, masked)
	if w.err = w.flush(); w.err != nil {
		return "", w.err
	}
	w.output += len(masked.Output)
	w.summary.add(step)
	w.steps++
	id := stepID(w.build.ID, w.part, w.steps)
	if step.Result == Failed {
		w.failedSecrets[id] = secrets
	}
	return id, nil
}

// Keep makes sure that the record exists even if no step is added, so that a
// build with nothing to do is the latest one.
func (w *Writer) Keep() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil && w.err == nil {
		w.buffer.Data = w.buffer.Data[:0]
		if w.err = w.create(); w.err == nil {
			w.err = w.flush()
		}
	}
}

// Close ends the record with the build's exit code. It does not repeat an error
// that Add has returned.
func (w *Writer) Close(exitCode int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	failed := w.err != nil
	w.err = fs.ErrClosed
	if w.file == nil {
		return nil
	}
	var err error
	if !failed {
		w.build.ExitCode, w.build.Duration = exitCode, max(0, time.Since(w.build.Start))
		w.build.Counts, w.build.SourceDirs = w.summary.counts, w.summary.sourceDirs
		w.buffer.Data = w.buffer.Data[:0]
		w.bufferUses()
		encodeEnd(&w.buffer, &w.build)
		err = w.flush()
	}
	// NFS reports a full quota only on close.
	if closing := w.file.Close(); closing != nil && !failed && err == nil {
		w.tally.Note(0, closing)
		err = closing
	}
	w.file = nil
	return err
}

// create claims the first free part, and buffers its beginning.
func (w *Writer) create() (err error) {
	if w.home == "" {
		return disk.ErrNoHome
	}
	for w.part = w.partsTaken(); ; w.part++ {
		w.file, err = disk.Create(partPath(w.home, w.build.ID, w.part))
		if failed, ok := errors.AsType[*fs.PathError](err); !ok || failed.Op != "open" || !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	w.tally.Note(folderSpace, err)
	if err != nil {
		return err
	}
	if w.build.Host == "" {
		w.build.Host, _ = os.Hostname()
	}
	w.build.Args = w.Secrets().MaskArgs(w.build.Args)
	encodeBegin(&w.buffer, &w.build)
	return nil
}

// partsTaken is about how many parts the record has. Under make, each compile adds one.
func (w *Writer) partsTaken() int {
	isFree := func(part int) bool {
		_, err := os.Lstat(partPath(w.home, w.build.ID, part))
		return err != nil
	}
	bound := 0
	for !isFree(bound) {
		bound = 2*bound + 1
	}
	return sort.Search(bound, isFree)
}

// folderSpace is what a record's folder takes by itself.
const folderSpace = 4096

func (w *Writer) flush() error {
	n, err := w.file.Write(w.buffer.Data)
	w.tally.Note(disk.Space(w.size+int64(n))-disk.Space(w.size), err)
	w.size += int64(n)
	return err
}

func (w *Writer) outputLimit(result Result) int {
	switch {
	case w.output < outputBudget:
		return maxOutput
	case result == Failed:
		return smallFailedOutput
	default:
		return smallOutput
	}
}

// shorten keeps the start of an output, where the first error is, and its end.
func shorten(output []byte, limit int) []byte {
	if len(output) <= limit {
		return output
	}
	tail := limit / 4
	return slices.Concat(
		output[:limit-tail],
		[]byte("\n[saggar: the middle of this output is not on record]\n"),
		output[len(output)-tail:],
	)
}
