package bundle

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/units"
	"github.com/saggar-build/saggar/internal/build/failedinputs"
	"github.com/saggar-build/saggar/internal/inspect/replay"
	"github.com/saggar-build/saggar/internal/store/cache"
)

// The limits on what a bundle may unpack to.
const (
	MaxSize  = 8 << 30
	MaxFiles = 200_000
	// maxDocument bounds the manifest and the output, which are held in memory.
	maxDocument = 64 << 20
)

// ErrNotBundle is the error of a file that does not start as a bundle does.
var ErrNotBundle = errors.New("it is not a bundle")

var (
	errTooLarge = fmt.Errorf("it unpacks to more than %s", units.Size(MaxSize))
	errTooMany  = fmt.Errorf("it holds more than %d files", MaxFiles)
)

// Read unpacks a bundle into the empty folder dir. Files are stored by their
// digests: no name or link in the archive ever becomes a path.
func Read(ctx context.Context, path, dir string) (*replay.Subject, error) {
	subject, err := read(ctx, path, dir)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return subject, nil
}

func read(ctx context.Context, path, dir string) (*replay.Subject, error) {
	packed, _, err := disk.Open(path)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	defer packed.Close()
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return nil, ErrNotBundle
	}
	archive := tar.NewReader(unzipped)
	header, err := archive.Next()
	if err != nil || header.Name != manifestName {
		return nil, ErrNotBundle
	}
	data, err := readDocument(archive, header)
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(data, &m); err != nil && m.Version <= formatVersion {
		return nil, fmt.Errorf("%s: %w", manifestName, err)
	}
	if err := m.check(); err != nil {
		return nil, err
	}

	step, store := m.step(), cache.Open(dir)
	if step.Output, err = unpack(ctx, archive, store, filepath.Join(dir, "large")); err != nil {
		return nil, err
	}
	// Only its end tells whether a gzip stream is sound.
	if _, err := io.Copy(io.Discard, io.LimitReader(unzipped, 1<<20)); err != nil {
		return nil, err
	}
	// Many paths may name one content.
	var size int64
	for _, input := range step.Inputs {
		blob, _ := store.Find(input.Digest)
		if size += blob.Size; size > MaxSize {
			return nil, errTooLarge
		}
	}
	subject, err := replay.NewSubject(step, store)
	if err != nil {
		return nil, err
	}
	subject.Details, subject.Foreign, subject.Whole, subject.Altered = m.details(), true, m.Toolchain, plain(m.Altered)
	subject.Fallback = each(m.Commands, func(c command) []string { return plain(c.Fallback) })
	return subject, nil
}

func readDocument(archive io.Reader, header *tar.Header) ([]byte, error) {
	if header.Size > maxDocument {
		return nil, fmt.Errorf("its %s is larger than %s", header.Name, units.Size(maxDocument))
	}
	return io.ReadAll(archive)
}

// unpack stores the archive's files, large ones by way of the file at spool, and
// returns the step's output.
func unpack(ctx context.Context, archive *tar.Reader, store *cache.Cache, spool string) (output []byte, err error) {
	var size int64
	for count := 0; ctx.Err() == nil; count++ {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return output, nil
		case err != nil:
			return nil, err
		case count > MaxFiles:
			return nil, errTooMany
		case header.Size > MaxSize-size:
			return nil, errTooLarge
		case header.Typeflag != tar.TypeReg:
		case header.Name == outputName:
			output, err = readDocument(archive, header)
		case header.Size <= failedinputs.MaxText:
			var content []byte
			if content, err = io.ReadAll(archive); err == nil {
				_, err = store.PutBytes(content)
			}
		default:
			err = putLarge(archive, store, spool)
		}
		if size += header.Size; err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

func putLarge(content io.Reader, store *cache.Cache, spool string) error {
	file, err := os.Create(spool)
	if err != nil {
		return err
	}
	defer os.Remove(spool)
	_, err = io.Copy(file, content)
	if err = cmp.Or(err, file.Close()); err == nil {
		_, err = store.PutFile(spool)
	}
	return err
}
