package nvcc

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

// lineInfoFiles returns the sources that a command's PTX names for its line
// information. ptxas, or an older cicc, writes their times into the device code.
func (w *work) lineInfoFiles(scratch string) (named []string, err error) {
	paths := inFolder(scratch, ".ptx")
	for _, in := range w.inputs() {
		paths = append(paths, in.path, w.output(in))
	}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return !strings.HasSuffix(path, ".ptx") }) {
		text, err := os.ReadFile(toolchain.Abs(w.dir, path))
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(text) {
			if rest, ok := bytes.CutPrefix(bytes.TrimLeft(line, " \t"), []byte(".file")); ok {
				if start, end := bytes.IndexByte(rest, '"'), bytes.LastIndexByte(rest, '"'); start < end {
					named = append(named, unescape(string(rest[start+1:end])))
				}
			}
		}
	}
	return sortedSet(named), nil
}
