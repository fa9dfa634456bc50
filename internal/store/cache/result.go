package cache

import (
	"io/fs"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
)

// Result is what a successful step left behind.
type Result struct {
	Outputs []Output
	// Printed is the step's output, so that a hit repeats its warnings.
	Printed  []byte
	Duration time.Duration
	// PeakMemory is in bytes.
	PeakMemory int64
	// ModeKey is set if the outputs have a Mode. It stands for all that decided those.
	ModeKey digest.Digest
}

// Output is a file that a step wrote.
type Output struct {
	Path       string
	Blob       Blob
	Executable bool
	// Mode, if not 0, is the file's permissions. Otherwise they are what the umask
	// leaves of a new file's, or of a new program's.
	Mode fs.FileMode
	// Listing marks text that names paths, such as a depfile.
	Listing bool
}

// Result returns the result stored under key. Its blobs may have been evicted
// since, which Restore reports.
func (c *Cache) Result(key ResultKey) (*Result, bool) {
	payload, ok := c.readEntry(digest.Digest(key), resultKind)
	if !ok {
		return nil, false
	}
	return DecodeResult(payload)
}

// Put stores a result, whose blobs must be stored already, and the probes that
// lead to it from action. Probes take least space when sorted by path.
func (c *Cache) Put(action ActionKey, probes []files.Probe, key ResultKey, result *Result) error {
	if err := c.PutResult(key, result); err != nil {
		return err
	}
	return c.AddProbeSet(action, probes)
}

// PutResult is Put without the probes.
func (c *Cache) PutResult(key ResultKey, result *Result) error {
	return c.writeEntry(digest.Digest(key), resultKind, result.Encode)
}

// Encode writes the stored form.
func (r *Result) Encode(e *codec.Encoder) {
	e.Count(len(r.Outputs))
	for _, output := range r.Outputs {
		e.Text(output.Path)
		e.Digest(output.Blob.Digest)
		e.Int(output.Blob.Size)
		e.Bool(output.Executable)
		e.Bool(output.Listing)
	}
	e.Bytes(r.Printed)
	e.Int(int64(r.Duration))
	e.Int(r.PeakMemory)
	if !r.ModeKey.IsZero() || slices.ContainsFunc(r.Outputs, func(output Output) bool { return output.Mode != 0 }) {
		e.Digest(r.ModeKey)
		for _, output := range r.Outputs {
			e.Uint(uint64(output.Mode))
		}
	}
}

// DecodeResult reads what Encode wrote.
func DecodeResult(payload []byte) (*Result, bool) {
	d := codec.NewDecoder(payload)
	result := &Result{
		Outputs: codec.List(d, func() Output {
			return Output{Path: d.Text(), Blob: Blob{Digest: d.Digest(), Size: d.Int()}, Executable: d.Bool(), Listing: d.Bool()}
		}),
		Printed:    d.Bytes(),
		Duration:   time.Duration(d.Int()),
		PeakMemory: d.Int(),
	}
	if d.More() {
		result.ModeKey = d.Digest()
		for i := range result.Outputs {
			result.Outputs[i].Mode = fs.FileMode(d.Uint())
		}
	}
	if !d.OK() {
		return nil, false
	}
	return result, true
}
