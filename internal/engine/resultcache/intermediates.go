package resultcache

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/internal/store/transfer"
)

// Intermediates returns the cache for the actions of a driver's graph. Their files
// are mostly text, and many times the size of the step's outputs, so they are kept
// compressed. They are shared and exported like any other, so that a build which
// was cut short can go on elsewhere.
func (c *Cache) Intermediates() *Cache {
	return &Cache{Store: compressed{c.Store}, Shared: c.Shared, Used: c.Used, Streams: c.Streams}
}

// compressed is a Store whose blobs are in the zstd format.
type compressed struct{ Store }

func (c compressed) put(from io.Reader) (cache.Blob, error) {
	var packed bytes.Buffer
	err := transfer.CompressTo(&packed, func(to io.Writer) error {
		_, err := io.Copy(to, from)
		return err
	})
	if err != nil {
		return cache.Blob{}, err
	}
	return c.Store.PutBytes(packed.Bytes())
}

func (c compressed) get(blob cache.Blob, to io.Writer) error {
	packed, err := c.Store.Bytes(blob)
	if err != nil {
		return err
	}
	plain := transfer.Decompressor(bytes.NewReader(packed))
	defer plain.Close()
	_, err = io.Copy(to, plain)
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
