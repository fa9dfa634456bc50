package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/disk"
)

// abandonedAfter is how long a temporary file may go unwritten before its
// writer is taken for dead. If it is not, it loses that one entry.
const abandonedAfter = time.Hour

// Inventory is all that a cache holds.
type Inventory struct {
	Items []disk.Item
	// Results and Blobs count the Items of those kinds.
	Results, Blobs int
}

// scanners is how many folders are listed at once. Over NFS, a scan is nearly
// all waiting.
const scanners = 16

// Scan lists the cache's files. That does not count as using them.
func (c *Cache) Scan() (Inventory, error) {
	folders, err := c.folders()
	listed := make([][]disk.Item, len(folders))
	var group errgroup.Group
	group.SetLimit(scanners)
	for i, folder := range folders {
		group.Go(func() (err error) {
			listed[i], err = disk.List(folder)
			return err
		})
	}
	err = errors.Join(err, group.Wait())
	inventory := Inventory{Items: slices.Concat(listed...)}
	for _, item := range inventory.Items {
		if _, k := parseName(filepath.Base(item.Path)); k == resultKind {
			inventory.Results++
		} else if k == blobKind {
			inventory.Blobs++
		}
	}
	return inventory, err
}

// folders returns the folders that keys are spread over.
func (c *Cache) folders() ([]string, error) {
	if c.dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(c.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var folders []string
	for _, entry := range entries {
		if entry.IsDir() && len(entry.Name()) == 2 {
			folders = append(folders, filepath.Join(c.dir, entry.Name()))
		}
	}
	return folders, err
}

// parseName returns the kind 0 for a name that the cache never gives.
func parseName(name string) (key digest.Digest, k kind) {
	dash := len(name) - 2
	if dash < 0 || name[dash] != '-' || key.UnmarshalText([]byte(name[:dash])) != nil {
		return key, 0
	}
	return key, kind(name[dash+1])
}

// Sweep removes abandoned temporary files. Empty folders stay, since a build may
// be about to move a file into one.
func (c *Cache) Sweep() {
	if c.dir == "" {
		return
	}
	temporary, _ := disk.List(c.TempDir())
	for _, item := range temporary {
		if time.Since(item.Used).Abs() > abandonedAfter {
			_ = os.Remove(item.Path)
		}
	}
}

// Verify reads every file, and removes those that fail their check. It returns
// how many it read, the paths that it removed, and the first error that it met.
func (c *Cache) Verify() (checked int, removed []string, err error) {
	inventory, err := c.Scan()
	for _, item := range inventory.Items {
		failed := check(item.Path)
		if errors.Is(failed, errDamaged) {
			if failed = os.RemoveAll(item.Path); failed == nil {
				removed = append(removed, item.Path)
			}
		}
		if failed == nil {
			checked++
		} else if err == nil && !errors.Is(failed, fs.ErrNotExist) {
			err = failed
		}
	}
	return checked, removed, err
}

func check(path string) error {
	key, k := parseName(filepath.Base(path))
	if k == 0 {
		// Not ours: NFS keeps a removed file that is still open under another name.
		return fs.ErrNotExist
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return errDamaged
	}
	file, info, err := disk.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if k != blobKind {
		_, err = readPayload(file, info.Size(), key, k)
		return err
	}
	blob, err := blobOfReader(file)
	if err == nil && blob.Digest != key {
		return errDamaged
	}
	return err
}
