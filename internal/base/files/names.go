package files

import (
	"os"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/digest"
)

// List returns the names in a folder that count under Names, sorted.
func List(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if !IsBookkeeping(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// NamesDigest is the digest of a folder that has the names.
func NamesDigest(names []string) digest.Digest {
	return digest.Of([]byte(strings.Join(append(slices.Clip(names), ""), "\x00")))
}
