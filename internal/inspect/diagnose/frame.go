package diagnose

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/store/record"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/plaintext"
)

// place finds the user's own frame, and any source line that the tool left out.
func (e *Explainer) place(f *Failure) {
	// A linker takes paths from debug information, where they were relocated.
	for _, root := range f.Step.Roots {
		if file := filepath.FromSlash(f.First.Location.File); files.Within(file, filepath.FromSlash(root.Name)) {
			f.First.Location.File = root.Path + file[len(root.Name):]
		}
	}
	at := f.First.Location
	if len(f.First.Excerpt) == 0 {
		if line := e.sourceLine(f.Step, at); line != "" {
			f.First.Excerpt = []string{line}
		}
	}
	chain := f.First.Chain
	own := slices.IndexFunc(chain, func(frame driver.Location) bool { return frame.File != at.File && isOwn(f.Step, frame.File) })
	if own < 0 && (at.File == "" || !isOwn(f.Step, at.File)) {
		own = len(chain) - 1
	}
	if own >= 0 {
		f.Own, f.OwnLine = chain[own], e.sourceLine(f.Step, chain[own])
	}
}

func absolute(step *record.Step, path string) string {
	dir := step.Dir
	if len(step.Commands) > 0 {
		dir = step.Commands[0].Dir
	}
	return filepath.Clean(toolchain.Abs(dir, path))
}

// isOwn tells the user's files from those that were installed or vendored.
func isOwn(step *record.Step, file string) bool {
	path := absolute(step, file)
	for i, source := range step.Sources {
		source = step.Absolute(source)
		if source == path || i == 0 && filepath.Dir(source) == filepath.Dir(path) {
			return true
		}
	}
	for part := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if slices.Contains([]string{"site-packages", "dist-packages", "third_party", "third-party", "_deps", "Windows Kits", "Microsoft Visual Studio"}, part) {
			return false
		}
	}
	for _, tool := range step.Tools {
		if prefix := filepath.Dir(filepath.Dir(tool.Path)); files.Within(path, prefix) && !files.Within(step.Dir, prefix) {
			return false
		}
	}
	return !files.IsSystem(path) && !files.IsPythonHeader(path)
}

// maxSource is the size of the largest file that is searched for a line.
const maxSource = 16 << 20

// sourceLine returns a line as the step read it, or "" if that text is lost.
func (e *Explainer) sourceLine(step *record.Step, at driver.Location) string {
	if at.Line <= 0 {
		return ""
	}
	path := files.NewSet().Add(absolute(step, at.File), files.Content)
	i := slices.IndexFunc(step.Inputs, func(input files.Entry) bool { return input.Kind == files.File && files.Same(input.Path, path) })
	if i < 0 {
		return ""
	}
	var content []byte
	if blob, ok := e.cache.Find(step.Inputs[i].Digest); ok && blob.Size <= maxSource {
		content, _ = e.cache.Bytes(blob)
	} else if stamp := files.Lstat(path); stamp.Kind == files.File && stamp.Size <= maxSource {
		content, _ = os.ReadFile(path)
	}
	if digest.Of(content) != step.Inputs[i].Digest {
		return ""
	}
	n := 0
	for line := range bytes.Lines(bytes.TrimPrefix(content, []byte(plaintext.Mark))) {
		if n++; n == at.Line {
			return record.Mask(string(bytes.TrimSpace(line[:min(len(line), maxEvidenceLine)])))
		}
	}
	return ""
}
