package record

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/base/disk"
)

// clockSlack is how far ahead another host's clock may be, and still be believed.
const clockSlack = time.Minute

// ids returns the IDs of the records in home, the most recently started first.
func ids(home string) ([]string, error) {
	if home == "" {
		return nil, nil
	}
	return idsIn(recordsDir(home))
}

func idsIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var found []string
	for _, entry := range slices.Backward(entries) {
		if entry.IsDir() && isID(entry.Name()) {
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
// first, and then for those of other format versions.
func Scan(home string) ([]disk.Item, error) {
	if home == "" {
		return nil, nil
	}
	items, err := scan(recordsDir(home))
	for _, dir := range disk.OtherVersions(recordsDir(home)) {
		others, _ := scan(dir)
		items = append(items, others...)
	}
	return items, err
}

func scan(dir string) (items []disk.Item, _ error) {
	found, err := idsIn(dir)
	for _, id := range found {
		item, foreign := disk.Item{Path: filepath.Join(dir, id), Size: folderSpace}, false
		// A record that cannot be listed counts as the oldest.
		item.Parts, _ = disk.List(item.Path, func(name string) bool {
			number, isPart := strings.CutSuffix(name, partSuffix)
			isPart = isPart && number != "" && strings.Trim(number, "0123456789") == ""
			foreign = foreign || !isPart
			return isPart
		})
		for _, part := range item.Parts {
			item.Size += part.Size
			if part.Used.After(item.Used) {
				item.Used = part.Used
			}
		}
		if len(item.Parts) > 0 || !foreign {
			items = append(items, item)
		}
	}
	return items, err
}
