package gcc

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

const thinMagic = "!<thin>\n"

// thinMembers lists the members of those of the files that are thin archives,
// which hold only the paths of their members.
func thinMembers(dir string, files []string) ([]string, error) {
	var members []string
	seen := map[string]bool{}
	for _, name := range files {
		path := toolchain.Abs(dir, name)
		if seen[path] || strings.HasSuffix(path, ".o") {
			continue
		}
		seen[path] = true
		names, err := readThinArchive(path)
		if err != nil {
			return nil, fmt.Errorf("the members of %s cannot be listed: %w", name, err)
		}
		for _, member := range names {
			members = append(members, toolchain.Abs(toolchain.Folder(path), member))
		}
	}
	return unique(members), nil
}

// readThinArchive returns nothing for a file that is missing or of another kind.
func readThinArchive(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil
	}
	defer file.Close()
	magic := make([]byte, len(thinMagic))
	if n, _ := io.ReadFull(file, magic); string(magic[:n]) != thinMagic {
		return nil, nil
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}

	// Each entry has a header with its name and size. Only the symbol index
	// and the table of long names are followed by their content.
	const headerSize, nameEnd, sizeStart, sizeEnd = 60, 16, 48, 58
	var names []string
	for len(data) > 0 {
		if len(data) < headerSize {
			return nil, io.ErrUnexpectedEOF
		}
		name := string(bytes.TrimSpace(data[:nameEnd]))
		size, err := strconv.Atoi(string(bytes.TrimSpace(data[sizeStart:sizeEnd])))
		data = data[headerSize:]
		if name != "/" && name != "//" && name != "/SYM64/" {
			if !strings.HasPrefix(name, "/") {
				names = append(names, strings.TrimSuffix(name, "/"))
			}
			continue
		}
		if err != nil || size < 0 || size > len(data) {
			return nil, io.ErrUnexpectedEOF
		}
		if name == "//" {
			for entry := range strings.FieldsFuncSeq(string(data[:size]), func(r rune) bool { return r == '\n' }) {
				names = append(names, strings.TrimSuffix(entry, "/"))
			}
		}
		data = data[min(size+size%2, len(data)):]
	}
	return names, nil
}
