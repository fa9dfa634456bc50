package record

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/disk"
)

// clockSlack is how far ahead another host's clock may be, and still be believed.
const clockSlack = time.Minute

// ids returns the IDs of the records in home, the most recently started first.
func ids(home string) ([]string, error) {
	if home == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(recordsDir(home))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var found []string
	for _, entry := range slices.Backward(entries) {
		if isID(entry.Name()) {
			found = append(found, entry.Name())
		}
	}
	// What was recorded while a clock ran ahead would otherwise be the latest for ever.
	horizon := newID(time.Now().Add(clockSlack))
	ahead := 0
	for ahead < len(found) && found[ahead] > horizon {
		ahead++
	}
	return slices.Concat(found[ahead:], found[:ahead]), err
}

// Scan returns an Item for each record in home, the most recently started
// first.
func Scan(home string) ([]disk.Item, error) {
	found, err := ids(home)
	var items []disk.Item
	for _, id := range found {
		item := disk.Item{Path: filepath.Join(recordsDir(home), id), Size: folderSpace}
		// A record that cannot be listed counts as the oldest.
		parts, _ := disk.List(item.Path)
		for _, part := range parts {
			item.Size += part.Size
			if part.Used.After(item.Used) {
				item.Used = part.Used
			}
		}
		items = append(items, item)
	}
	return items, err
}
