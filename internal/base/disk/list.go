package disk

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Item is something stored that can be evicted as a whole.
type Item struct {
	// Path is a file, or the folder of Parts.
	Path  string
	Parts []Item
	// Size is the space that it takes.
	Size int64
	// Used is when it was last written or read.
	Used time.Time
}

// Remove deletes the item. It never descends into a folder: one that holds
// anything but the item's parts stays, with that in it.
func (i Item) Remove() error {
	var failed error
	for _, part := range i.Parts {
		failed = cmp.Or(failed, part.Remove())
	}
	if err := os.Remove(i.Path); len(i.Parts) == 0 && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return failed
}

// List returns an Item for each entry of dir whose name is one that Saggar gives.
// The home may be a folder that the user keeps files in too. Whatever vanishes
// meanwhile, dir included, is no error.
func List(dir string, ours func(name string) bool) ([]Item, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	items := make([]Item, 0, len(entries))
	for _, entry := range entries {
		if !ours(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil {
			items = append(items, Item{Path: filepath.Join(dir, entry.Name()), Size: Space(info.Size()), Used: info.ModTime()})
		}
	}
	return items, err
}

// OtherVersions returns the folders beside a store's, such as v2 beside v1, in
// which other versions of Saggar keep the same store.
func OtherVersions(dir string) (others []string) {
	current, _ := os.Stat(dir)
	entries, _ := os.ReadDir(filepath.Dir(dir))
	for _, entry := range entries {
		number, versioned := strings.CutPrefix(entry.Name(), "v")
		if _, err := strconv.ParseUint(number, 10, 16); err != nil || !versioned || !entry.IsDir() {
			continue
		}
		if info, err := entry.Info(); err == nil && !os.SameFile(info, current) {
			others = append(others, filepath.Join(filepath.Dir(dir), entry.Name()))
		}
	}
	return others
}
