// Package failedinputs saves the inputs of a failed step in the cache, so that the step
// can run again after its files have been edited or deleted.
package failedinputs

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/secret"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/internal/store/record"
)

const (
	// large files are copied only from folders that are about to be deleted.
	// Elsewhere they are likely to stay, and copying would hold up the failure.
	large = 64 << 20
	// MaxText is the size of the largest file that is treated as text.
	MaxText = secret.MaxFile
)

// Detail is what a record does not say of an input.
type Detail struct {
	Executable bool
	// Modified is in nanoseconds since 1970, or 0 if unknown.
	Modified int64
	// Target is a symlink's.
	Target string
	// Masked, if not zero, names the content without its secrets, which was kept
	// in its place. Withheld, if not empty, says why nothing was.
	Masked   digest.Digest
	Withheld string
}

// Details are by path.
type Details map[string]Detail

// Look returns the detail and the size of what is at a path now.
func Look(path string) (detail Detail, size int64) {
	info, err := os.Lstat(path)
	if err != nil {
		return Detail{}, 0
	}
	if !info.Mode().IsRegular() {
		target, _ := os.Readlink(path)
		return Detail{Target: target}, 0
	}
	return Detail{Executable: info.Mode()&0o100 != 0, Modified: info.ModTime().UnixNano()}, info.Size()
}

// Inputs keeps those of a recorded step's inputs that are not the system's, the
// smallest first, up to budget bytes, and without their secrets.
func Inputs(store *cache.Cache, step *record.Step, secrets *secret.Set, budget int64) error {
	type file struct {
		files.Entry
		size int64
	}
	var wanted []file
	details := Details{}
	for _, input := range step.Inputs {
		if input.Kind != files.File && input.Kind != files.Symlink || IsLeft(step, input.Path) {
			continue
		}
		detail, size := Look(input.Path)
		details[input.Path] = detail
		if input.Kind == files.File && !input.Digest.IsZero() && (size <= large || isTemporary(input.Path)) {
			wanted = append(wanted, file{input, size})
		}
	}
	slices.SortFunc(wanted, func(a, b file) int { return cmp.Compare(a.size, b.size) })
	for i, f := range wanted {
		if budget -= f.size; budget < 0 {
			wanted = wanted[:i]
			break
		}
	}

	var mu sync.Mutex
	var failure error
	files.InParallel(len(wanted), func(from, to int) {
		for _, f := range wanted[from:to] {
			masked, err := put(store, f.Entry, secrets)
			mu.Lock()
			detail := details[f.Path]
			if detail.Masked = masked.Digest; errors.Is(err, ErrCredentials) || errors.Is(err, ErrUnmaskable) {
				detail.Withheld, err = err.Error(), nil
			}
			details[f.Path], failure = detail, cmp.Or(failure, err)
			mu.Unlock()
		}
	})
	return cmp.Or(files.Remember(store, detailsKey(step), details), failure)
}

// put keeps a file, or else returns the masked copy that it has kept in its place.
// A package's file that the cache holds already is not read.
func put(store *cache.Cache, input files.Entry, secrets *secret.Set) (cache.Blob, error) {
	blob, stored := store.Find(input.Digest)
	installed := files.IsPythonPackage(input.Path)
	if stored && installed {
		return cache.Blob{}, nil
	}
	masked, err := Screen(secrets, input.Path, installed, func() (io.ReadCloser, int64, error) {
		if stored {
			content, err := store.Read(blob)
			return content, blob.Size, err
		}
		file, info, err := disk.Open(input.Path)
		if err != nil {
			return nil, 0, err
		}
		return file, info.Size(), nil
	})
	if masked != nil {
		return store.PutBytes(masked)
	}
	if err == nil && !stored {
		_, err = store.PutFile(input.Path)
	}
	return cache.Blob{}, err
}

// IsLeft reports whether an input is left where it is, as the system's. A project
// may be built among the system's folders too.
func IsLeft(step *record.Step, path string) bool {
	if !files.IsSystem(path) {
		return false
	}
	project := []string{step.Dir}
	if len(step.Sources) > 0 {
		project = append(project, filepath.Dir(step.Absolute(step.Sources[0])))
	}
	return !slices.ContainsFunc(project, func(folder string) bool {
		return files.Within(path, folder) && filepath.Dir(folder) != folder
	})
}

var temporaryFolder = sync.OnceValue(func() string {
	folder, _ := filepath.EvalSymlinks(os.TempDir())
	return folder
})

func isTemporary(path string) bool {
	return files.Within(path, temporaryFolder()) || relocate.IsInstallers(path)
}

// Load returns the details that were kept with a step, which may be none.
func Load(store *cache.Cache, step *record.Step) Details {
	var details Details
	if !files.Recall(store, detailsKey(step), &details) {
		return nil
	}
	return details
}

func detailsKey(step *record.Step) digest.Digest {
	return digest.Of([]byte("kept inputs 1\x00" + step.ID))
}
