package schedule

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain/depfile"
)

// longestInclude bounds the memory that a line takes. No path is longer.
const longestInclude = 1 << 20

// includeFilter takes the lines that name includes out of a compiler's output.
type includeFilter struct {
	prefix string
	// dir is the build folder.
	dir      string
	line     []byte
	afterCR  bool
	sawAny   bool
	includes map[string]bool
	rest     action.Output
}

// SplitIncludes closes output, and returns the includes in it that ninja would
// log, and the rest of it.
func SplitIncludes(output *action.Output, prefix string) ([]string, *action.Output, error) {
	defer output.Close()
	f := &includeFilter{prefix: prefix, includes: map[string]bool{}}
	f.dir, _ = os.Getwd()
	_, err := output.WriteTo(f)
	if len(f.line) > 0 {
		f.endLine()
	}
	return slices.Sorted(maps.Keys(f.includes)), &f.rest, err
}

// Write takes CR, LF or both as the end of a line.
func (f *includeFilter) Write(p []byte) (int, error) {
	for _, c := range p {
		switch {
		case c == '\n' && f.afterCR:
		case c == '\n' || c == '\r':
			f.endLine()
		case len(f.line) == longestInclude:
			_, _ = f.rest.Write(f.line)
			f.line = append(f.line[:0], c)
		default:
			f.line = append(f.line, c)
		}
		f.afterCR = c == '\r'
	}
	return len(p), nil
}

func (f *includeFilter) endLine() {
	if includes, _ := depfile.ShowIncludes(f.line, f.prefix); len(includes) > 0 {
		f.sawAny = true
		if path := f.relative(includes[0]); !isSystemInclude(path) {
			f.includes[path] = true
		}
	} else if f.sawAny || !isEchoedSource(f.line) {
		_, _ = f.rest.Write(append(f.line, '\n'))
	}
	f.line = f.line[:0]
}

// relative spells an include as a manifest would. On Windows compilers print
// absolute paths, which ninja makes relative to the build folder on its drive.
func (f *includeFilter) relative(path string) string {
	if filepath.VolumeName(path) != "" {
		if relative, err := filepath.Rel(f.dir, path); err == nil {
			path = relative
		}
	}
	return graph.Canonical(path)
}

// isSystemInclude is ninja's guess at the headers that are not worth logging.
func isSystemInclude(path string) bool {
	path = strings.ToLower(path)
	return strings.Contains(path, "program files") || strings.Contains(path, "microsoft visual studio")
}

// isEchoedSource recognises the file name that the compiler prints first.
func isEchoedSource(line []byte) bool {
	switch strings.ToLower(string(line[max(bytes.LastIndexByte(line, '.'), 0):])) {
	case ".c", ".cc", ".cxx", ".cpp", ".c++":
		return true
	}
	return false
}
