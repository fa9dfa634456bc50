// Package archive reads static libraries: the ar format, in the dialects of GNU,
// BSD and Microsoft.
//
// An archive is a magic string, and then each member behind a header that has its name,
// time, owner, mode and size as padded text. A thin one holds only the paths of
// its members.
package archive

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"
)

const (
	mark     = "!<arch>\n"
	thinMark = "!<thin>\n"

	headerSize, nameEnd, sizeStart, sizeEnd = 60, 16, 48, 58
	// longestName bounds the search for a long name's end.
	longestName = 4096
)

// ErrDamaged reports an archive that cannot be read to its end.
var ErrDamaged = errors.New("the archive is damaged")

// Member is one entry of an archive.
type Member struct {
	// Name, in a thin archive, is a path from the archive's folder.
	Name string
	// Index marks a table of symbols in the style of GNU or Microsoft.
	Index bool
	// Nested is set when Name is that of another archive, which holds the member.
	Nested bool
	// Attributes are its time, owner and mode, as the header spells them.
	Attributes []byte
	// Content is nil where a thin archive only names the file.
	Content *io.SectionReader
}

// Is reports whether a file starts as an archive of either kind does.
func Is(file io.ReaderAt) bool {
	head := readMagic(file)
	return head == mark || head == thinMark
}

func readMagic(file io.ReaderAt) string {
	head := make([]byte, len(mark))
	n, _ := file.ReadAt(head, 0)
	return string(head[:n])
}

// ThinMembers returns the names in a thin archive, and nothing for a file that is
// missing or of another kind.
func ThinMembers(path string) (names []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil
	}
	defer file.Close()
	if readMagic(file) != thinMark {
		return nil, nil
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	for member, err := range Members(io.NewSectionReader(file, 0, info.Size())) {
		if err != nil {
			return nil, err
		}
		if !member.Index {
			names = append(names, member.Name)
		}
	}
	return names, nil
}

// Members yields an archive's members in order. An error is the last thing yielded.
func Members(file *io.SectionReader) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		r := reader{file: file, thin: readMagic(file) == thinMark, offset: int64(len(mark))}
		for r.offset < file.Size() {
			member, err := r.next()
			if err == nil && member.Name == "//" {
				if r.longNames, err = io.ReadAll(member.Content); err == nil {
					continue
				}
			} else if err == nil && !member.Index {
				err = r.resolveName(&member)
			}
			if !yield(member, err) || err != nil {
				return
			}
		}
	}
}

type reader struct {
	file      *io.SectionReader
	thin      bool
	offset    int64
	longNames []byte
}

// next returns a member with its name as the header spells it.
func (r *reader) next() (Member, error) {
	header := make([]byte, headerSize)
	if n, _ := r.file.ReadAt(header, r.offset); n < headerSize {
		return Member{}, ErrDamaged
	}
	r.offset += headerSize
	m := Member{Name: strings.TrimSpace(string(header[:nameEnd])), Attributes: header[nameEnd:sizeStart]}
	m.Index = m.Name == "/" || m.Name == "/SYM64/" || strings.HasPrefix(m.Name, "/<")
	if r.thin && !m.Index && m.Name != "//" {
		return m, nil
	}
	size, err := strconv.ParseInt(strings.TrimSpace(string(header[sizeStart:sizeEnd])), 10, 64)
	if err != nil || size < 0 || size > r.file.Size()-r.offset {
		return Member{}, ErrDamaged
	}
	m.Content = io.NewSectionReader(r.file, r.offset, size)
	r.offset += size + size%2
	return m, nil
}

// resolveName reads /OFFSET, which points into the table of long names, and BSD's
// #1/LENGTH, after which the content starts with the name.
func (r *reader) resolveName(m *Member) error {
	if place, ok := strings.CutPrefix(m.Name, "/"); ok {
		// ar may leave the end of a short name behind the offset.
		place, _, _ = strings.Cut(place, " ")
		place, _, m.Nested = strings.Cut(place, ":")
		at, err := strconv.ParseUint(place, 10, 31)
		if err != nil || int(at) >= len(r.longNames) {
			return ErrDamaged
		}
		name := r.longNames[at:min(int(at)+longestName, len(r.longNames))]
		if end := bytes.IndexAny(name, "\n\x00"); end >= 0 {
			name = name[:end]
		}
		m.Name = string(name)
	} else if length, err := strconv.ParseInt(strings.TrimPrefix(m.Name, "#1/"), 10, 64); err == nil && m.Name[0] == '#' {
		if m.Content == nil || length < 0 || length > m.Content.Size() {
			return ErrDamaged
		}
		name, err := io.ReadAll(io.NewSectionReader(m.Content, 0, length))
		m.Name, m.Content = strings.TrimRight(string(name), "\x00"), io.NewSectionReader(m.Content, length, m.Content.Size()-length)
		return err
	}
	m.Name = strings.TrimSuffix(m.Name, "/")
	return nil
}
