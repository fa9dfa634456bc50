package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"unicode/utf16"
	"unicode/utf8"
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
		src.text, err = readLimited(filepath.Join(r.disk, file))
	}
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	if err != nil {
		return src, fmt.Errorf("%s: %w", src.name, err)
	}
	src.text = toUTF8(src.text)
	return src, nil
}

func readLimited(file string) ([]byte, error) {
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a file")
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("larger than the limit of %d MiB", maxFileSize>>20)
	}
	return os.ReadFile(file)
}

// toUTF8 undoes what editors do: a byte order mark, UTF-16, Latin-1. The scanner
// itself accepts every line end.
func toUTF8(text []byte) []byte {
	bigEndian := bytes.HasPrefix(text, []byte{0xFE, 0xFF})
	if bigEndian || bytes.HasPrefix(text, []byte{0xFF, 0xFE}) {
		units := make([]uint16, 0, len(text)/2)
		for i := 2; i+1 < len(text); i += 2 {
			low, high := text[i], text[i+1]
			if bigEndian {
				low, high = high, low
			}
			units = append(units, uint16(high)<<8|uint16(low))
		}
		return []byte(string(utf16.Decode(units)))
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if utf8.Valid(text) {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if size == 1 {
			r = rune(text[0])
		}
		decoded, text = utf8.AppendRune(decoded, r), text[size:]
	}
	return decoded
}
