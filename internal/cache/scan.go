package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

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

// Scan lists the cache's files. That does not count as using them.
func (c *Cache) Scan() (Inventory, error) {
	var inventory Inventory
	folders, err := c.folders()
	for _, folder := range folders {
		entries, failed := os.ReadDir(folder)
		if err == nil && !errors.Is(failed, fs.ErrNotExist) {
			err = failed
		}
		for _, entry := range entries {
			info, err := entry.Info()
			if err != nil {
				continue
			}
			path := filepath.Join(folder, entry.Name())
			inventory.Items = append(inventory.Items, disk.Item{Path: path, Size: disk.Space(info.Size()), Used: info.ModTime()})
			switch _, k := parseName(entry.Name()); k {
			case resultKind:
				inventory.Results++
			case blobKind:
				inventory.Blobs++
			default:
			}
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

// Sweep removes abandoned temporary files, and empty folders.
func (c *Cache) Sweep() {
	if c.dir == "" {
		return
	}
	entries, _ := os.ReadDir(c.TempDir())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()).Abs() > abandonedAfter {
			_ = os.Remove(filepath.Join(c.TempDir(), entry.Name()))
		}
	}
	folders, _ := c.folders()
	for _, folder := range folders {
		// This fails unless the folder is empty.
		_ = os.Remove(folder)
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
