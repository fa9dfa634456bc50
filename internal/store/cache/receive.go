package cache

import (
	"io"

	"github.com/saggar-build/saggar/internal/base/disk"
)

// Receive stores a blob that comes from elsewhere. It must be content's task to
// fail unless it is that blob.
func (c *Cache) Receive(blob Blob, content io.Reader) error {
	if c.dir == "" {
		return disk.ErrNoHome
	}
	temp, err := disk.Create(disk.TempPath(c.TempDir()))
	if err == nil {
		_, err = io.Copy(temp, content)
		err = disk.Commit(temp, c.path(blob.Digest, blobKind), err)
	}
	c.tally.Note(disk.Space(blob.Size), err)
	return err
}
