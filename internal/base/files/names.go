package files

import (
	"os"
	"path/filepath"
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

// Matching returns, sorted, the paths that a pattern gives if its last * is any text of a name.
func Matching(pattern string) (paths []string) {
	folder, name := filepath.Split(pattern)
	star := strings.LastIndexByte(name, '*')
	names, _ := List(folder)
	for _, other := range names {
		if rest, ok := strings.CutPrefix(other, name[:max(star, 0)]); ok && strings.HasSuffix(rest, name[star+1:]) {
			paths = append(paths, folder+other)
		}
	}
	return paths
}

// NamesDigest is the digest of a folder that has the names.
func NamesDigest(names []string) digest.Digest {
	return digest.Of([]byte(strings.Join(append(slices.Clip(names), ""), "\x00")))
}
