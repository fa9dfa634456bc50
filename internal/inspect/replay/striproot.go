package replay

import (
	"bytes"
	"io"
	"slices"
)

// rootStripper removes a root from the paths in what is written to it.
type rootStripper struct {
	w       io.Writer
	root    []byte
	pending []byte
}

func (u *rootStripper) Write(data []byte) (int, error) {
	text := bytes.ReplaceAll(append(u.pending, data...), u.root, nil)
	// The end may be the start of the root.
	whole := max(0, len(text)-len(u.root))
	_, err := u.w.Write(text[:whole])
	u.pending = slices.Clone(text[whole:])
	return len(data), err
}

// stripRoot copies source to out with the paths that the build would have seen.
func (w *rootFS) stripRoot(out io.Writer, source io.WriterTo) error {
	if w.mover == nil {
		_, err := source.WriteTo(out)
		return err
	}
	u := &rootStripper{w: out, root: []byte(w.root)}
	if _, err := source.WriteTo(u); err != nil {
		return err
	}
	_, err := out.Write(u.pending)
	return err
}
