package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/plaintext"
)

// source is a Starlark file, in UTF-8.
type source struct {
	// name is the path that messages give.
	name string
	text []byte
}

func (r *repository) read(file string) (source, error) {
	src := source{name: path.Join(r.dir, file)}
	var err error
	if r.disk == "" {
		src.text, err = builtinFiles.ReadFile(path.Join("builtin", r.name, file))
	} else {
		src.text, err = toolchain.ReadFile(filepath.Join(r.disk, file), maxFileSize)
	}
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	if err != nil {
		return src, fmt.Errorf("%s: %w", src.name, err)
	}
	src.text = plaintext.ToUTF8(src.text)
	return src, nil
}
