package nvcc

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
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
			if start, end, ok := fileDirective(line); ok {
				named = append(named, unescape(string(line[start+1:end])))
			}
		}
	}
	return sortedSet(named), nil
}

// Line information takes its paths from the preprocessor, which no prefix map reaches,
// so only the phases can be relocated: the roots are renamed in the PTX.
const (
	renameRoots = "rename roots"
	// unrenamed ends the name of the PTX that cicc wrote.
	unrenamed = ".unrenamed"
)

// renameInLineInfo puts a transform after each cicc.
func (s *splitter) renameInLineInfo(roots []driver.Root) {
	// cicc's result is kept to its folder by the roots that are found in it, and an
	// escaped one is not found.
	hidesRoot := slices.ContainsFunc(roots, func(root driver.Root) bool { return string(escape(root.Path)) != root.Path })
	for i := len(s.phases) - 1; i >= 0; i-- {
		switch a := &s.actions[i]; s.phases[i] {
		case fatbinaryPhase:
			ident := "--ident=" + valueOf(a.Args, "--ident")
			a.Args = replaced(a.Args, ident, toolchain.WithRootNames(ident, roots))
		case ciccPhase:
			ptx := driver.Output{Path: valueOf(a.Args, "-o")}
			a.Args, a.Cached = replaced(a.Args, ptx.Path, ptx.Path+unrenamed), a.Cached && !hidesRoot
			a.Outputs = append(slices.DeleteFunc(a.Outputs, func(o driver.Output) bool { return o == ptx }), driver.Output{Path: ptx.Path + unrenamed})
			rename := driver.GraphAction{Name: renameRoots, Transform: renameRoots, Inputs: []string{ptx.Path + unrenamed}, Outputs: []driver.Output{ptx}}
			s.actions, s.phases = slices.Insert(s.actions, i+1, rename), slices.Insert(s.phases, i+1, renameRoots)
		}
	}
}

// withFileNames renames the roots in PTX's .file lines. Such a line gets a fixed time
// and size, or ptxas would look for the file.
func withFileNames(ptx []byte, roots []driver.Root) []byte {
	renamed := make([]byte, 0, len(ptx))
	for line := range bytes.Lines(ptx) {
		if start, end, ok := fileDirective(line); ok {
			for _, root := range slices.Backward(roots) {
				if rest, inRoot := strings.CutPrefix(unescape(string(line[start+1:end])), root.Path+"/"); inRoot {
					line = fmt.Appendf(nil, "%s\"%s/%s\", 1, 1\n", line[:start], root.Name, escape(rest))
					break
				}
			}
		}
		renamed = append(renamed, line...)
	}
	return renamed
}

// fileDirective finds the quotes of a .file line.
func fileDirective(line []byte) (start, end int, ok bool) {
	if !bytes.HasPrefix(bytes.TrimLeft(line, " \t"), []byte(".file")) {
		return 0, 0, false
	}
	start, end = bytes.IndexByte(line, '"'), bytes.LastIndexByte(line, '"')
	return start, end, start < end
}

// escape spells a path as PTX, which is ASCII, has it.
func escape(path string) (escaped []byte) {
	for _, c := range []byte(path) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			escaped = fmt.Appendf(escaped, `\%03o`, c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return escaped
}
