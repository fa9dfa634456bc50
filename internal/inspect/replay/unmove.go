package replay

import (
	"bytes"
	"io"
	"slices"
)

// unmover takes a root out of the paths in what is written to it.
type unmover struct {
	w       io.Writer
	root    []byte
	pending []byte
}

func (u *unmover) Write(data []byte) (int, error) {
	text := bytes.ReplaceAll(append(u.pending, data...), u.root, nil)
	// The end may be the start of the root.
	whole := max(0, len(text)-len(u.root))
	_, err := u.w.Write(text[:whole])
	u.pending = slices.Clone(text[whole:])
	return len(data), err
}

// unmove copies source to out with the paths that the build would have seen.
func (w *world) unmove(out io.Writer, source io.WriterTo) error {
	if w.mover == nil {
		_, err := source.WriteTo(out)
		return err
	}
	u := &unmover{w: out, root: []byte(w.root)}
	if _, err := source.WriteTo(u); err != nil {
		return err
	}
	_, err := out.Write(u.pending)
	return err
}
