package toolchain

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// ReadFile reads a regular file of at most limit bytes, such as a response file.
// It opens nothing else: reading a pipe could wait for ever, and would take its
// content away from the tool. Its errors are *fs.PathError.
func ReadFile(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		err = errors.New("not a regular file")
	case info.Size() > limit:
		err = fmt.Errorf("larger than the limit of %gM", float64(limit)/(1<<20))
	default:
		return os.ReadFile(path)
	}
	return nil, &fs.PathError{Op: "read", Path: path, Err: err}
}
