package msvc

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

// The layout of libraries.
const (
	libraryMark      = "!<arch>\n"
	thinLibraryMark  = "!<thin>\n"
	memberHeaderSize = 60
)

// scanMembers visits an object, or each member of a library.
func scanMembers(path string, visit func(member)) error {
	return withFile(path, func(file *io.SectionReader) error {
		mark, err := readAt(file, 0, int64(len(libraryMark)))
		if err != nil {
			return err
		}
		if string(mark) == libraryMark || string(mark) == thinLibraryMark {
			return scanLibrary(file, filepath.Dir(path), string(mark) == thinLibraryMark, visit)
		}
		m, err := readObject(file)
		visit(m)
		return err
	})
}

func scanLibrary(file *io.SectionReader, dir string, thin bool, visit func(member)) error {
	var longNames []byte
	for offset := int64(len(libraryMark)); offset < file.Size(); offset += offset % 2 {
		header, err := readAt(file, offset, memberHeaderSize)
		if err != nil {
			return err
		}
		offset += memberHeaderSize
		name := strings.TrimSpace(string(header[:16]))
		size, err := strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
		if err != nil || size < 0 {
			return errDamaged
		}
		var m member
		switch {
		case name == "/" || name == "/SYM64/" || strings.HasPrefix(name, "/<"):
			offset += size
			continue
		case name == "//":
			if longNames, err = readAt(file, offset, size); err != nil {
				return err
			}
			offset += size
			continue
		case thin:
			path := toolchain.Abs(dir, memberName(name, longNames))
			err = withFile(path, func(object *io.SectionReader) (err error) {
				m, err = readObject(object)
				return err
			})
			m.file = path
		case size > file.Size()-offset:
			return errDamaged
		default:
			m, err = readObject(io.NewSectionReader(file, offset, size))
			offset += size
		}
		if err != nil {
			return err
		}
		m.archived = true
		visit(m)
	}
	return nil
}

// memberName resolves a name of the form /OFFSET in the table of long names.
func memberName(name string, longNames []byte) string {
	if at, err := strconv.ParseUint(strings.TrimPrefix(name, "/"), 10, 31); err == nil && int(at) < len(longNames) {
		long := longNames[at:]
		if end := bytes.IndexAny(long, "\n\x00"); end >= 0 {
			long = long[:end]
		}
		name = string(long)
	}
	return strings.TrimSuffix(name, "/")
}

func withFile(path string, read func(*io.SectionReader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return read(io.NewSectionReader(file, 0, info.Size()))
}

// isImportLibrary reports whether any member of a library stands for a DLL's
// export.
func isImportLibrary(path string) bool {
	imports := false
	// What cannot be read is the linker's to report.
	_ = scanMembers(path, func(m member) { imports = imports || m.imports })
	return imports
}
