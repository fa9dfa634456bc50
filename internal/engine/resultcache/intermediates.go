package resultcache

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/saggar-build/saggar/internal/store/cache"
)

// Intermediates returns the cache for the actions of a driver's graph. Their files
// are mostly text, and many times the size of the step's outputs, so they are kept
// compressed, and on this machine only.
func (c *Cache) Intermediates() *Cache { return &Cache{Store: compressed{c.Store}, Streams: c.Streams} }

// compressed is a Store whose blobs are in the zstd format.
type compressed struct{ Store }

func (c compressed) put(from io.Reader) (cache.Blob, error) {
	var packed bytes.Buffer
	encoder, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return cache.Blob{}, err
	}
	_, err = io.Copy(encoder, from)
	if err = errors.Join(err, encoder.Close()); err != nil {
		return cache.Blob{}, err
	}
	return c.Store.PutBytes(packed.Bytes())
}

func (c compressed) get(blob cache.Blob, to io.Writer) error {
	packed, err := c.Store.Bytes(blob)
	if err != nil {
		return err
	}
	decoder, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decoder.Close()
	_, err = decoder.WriteTo(to)
	return err
}

func (c compressed) PutBytes(data []byte) (cache.Blob, error) { return c.put(bytes.NewReader(data)) }

func (c compressed) PutFile(path string) (cache.Blob, error) {
	file, err := os.Open(path)
	if err != nil {
		return cache.Blob{}, err
	}
	defer file.Close()
	return c.put(file)
}

func (c compressed) Bytes(blob cache.Blob) ([]byte, error) {
	var data bytes.Buffer
	err := c.get(blob, &data)
	return data.Bytes(), err
}

// Restore need not be atomic: the file is in a private folder, and after an error
// its action runs.
func (c compressed) Restore(output cache.Output) error {
	file, err := os.Create(output.Path)
	if err != nil {
		return err
	}
	return errors.Join(c.get(output.Blob, file), file.Close())
}
