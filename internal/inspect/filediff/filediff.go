// Package filediff shows where two versions of a built file differ: by lines
// for text, and otherwise by members, sections, symbols and strings.
package filediff

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/saggar-build/saggar/toolchain/archive"
)

const (
	// maxSize is the largest file that is looked into, and maxText the largest
	// that is compared by lines.
	maxSize = 512 << 20
	maxText = 32 << 20
	// Each list of a Difference is cut to maxItems, and each item to maxWidth.
	maxItems = 40
	maxWidth = 160
	// maxRun is how many lines in a row are shown of one side.
	maxRun = 12
	// minString is the shortest run of printable bytes that counts as a string.
	minString = 4
	// context is how much of a long line is kept before its first difference.
	context = 40
)

// Difference is where two files differ.
type Difference struct {
	// Summary is one line.
	Summary string
	// Lines is a unified diff of text files. For others it has the strings that
	// only the first holds, after a -, and only the second, after a +.
	Lines []string
	// Sections are named "member: section" in an archive.
	Sections []string
	// Symbols are the functions and data that differ, or that only one file has.
	Symbols []string
	// Cut is set if a list is incomplete.
	Cut bool
}

// Read returns a file's content, unless it is too large to look into.
func Read(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxSize {
		return nil, fmt.Errorf("it is larger than %dM", maxSize>>20)
	}
	return os.ReadFile(path)
}

// Files compares two files that are known to differ.
func Files(first, second string) Difference {
	a, errA := Read(first)
	b, errB := Read(second)
	if err := cmp.Or(errA, errB); err != nil {
		return Difference{Summary: "the difference cannot be shown: " + err.Error()}
	}
	return Bytes(a, b)
}

// Bytes compares two contents that differ.
func Bytes(a, b []byte) Difference {
	var d Difference
	if isText(a) && isText(b) {
		d.lines(a, b)
	} else {
		d.Summary = fmt.Sprintf("the bytes first differ at offset %#x", commonPrefix(a, b))
		if len(a) != len(b) {
			d.Summary += fmt.Sprintf(", and the sizes are %d and %d", len(a), len(b))
		}
		d.parts(a, b)
		d.strings(a, b)
	}
	return d
}

func isText(content []byte) bool {
	return len(content) <= maxText && bytes.IndexByte(content, 0) < 0 && !archive.Is(bytes.NewReader(content))
}

func commonPrefix[T string | []byte](a, b T) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// add appends to one of the lists, if there is room.
func (d *Difference) add(list *[]string, item string) {
	if len(*list) == maxItems {
		d.Cut = true
		return
	}
	if len(item) > maxWidth {
		item = strings.ToValidUTF8(item[:maxWidth], "") + "..."
	}
	*list = append(*list, item)
}

func (d *Difference) lines(a, b []byte) {
	removed, added := map[string]int{}, map[string]int{}
	var all []string
	for line := range strings.Lines(string(diff.Diff("a", a, "b", b))) {
		all = append(all, strings.TrimRight(line, "\r\n"))
	}
	// The first three lines name the files.
	all = all[min(3, len(all)):]
	for _, line := range all {
		if text, ok := strings.CutPrefix(line, "-"); ok {
			removed[text]++
		} else if text, ok := strings.CutPrefix(line, "+"); ok {
			added[text]++
		}
	}
	d.Summary = "lines differ"
	if maps.Equal(removed, added) && len(a) == len(b) {
		d.Summary = "the same lines come in another order"
	}
	// A long run of removed lines would leave no room for what replaced them.
	var shown []string
	run := 0
	for i, line := range all {
		if run++; i == 0 || line[0] != all[i-1][0] {
			run = 1
		}
		if run <= maxRun {
			shown = append(shown, line)
		} else if run == maxRun+1 {
			shown, d.Cut = append(shown, "..."), true
		}
	}
	d.addLines(shown)
}

// addLines drops the start of long lines, so that their difference is in view.
func (d *Difference) addLines(lines []string) {
	first := func(sign string) string {
		if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, sign) }); i >= 0 {
			return lines[i][1:]
		}
		return ""
	}
	skip := commonPrefix(first("-"), first("+")) - context
	for _, line := range lines {
		if skip > 0 && len(line) > max(skip, maxWidth) {
			line = line[:1] + "..." + strings.ToValidUTF8(line[1+skip:], "")
		}
		d.add(&d.Lines, line)
	}
}

// strings lists the printable runs that only one side has, half the room each.
func (d *Difference) strings(a, b []byte) {
	// The strings before the first difference are the same on both sides.
	start := commonPrefix(a, b)
	for start > 0 && isPrintable(a[start-1]) {
		start--
	}
	a, b = a[start:], b[start:]
	counts := map[string]int{}
	for text := range printableRuns(a) {
		counts[string(text)]++
	}
	for text := range printableRuns(b) {
		counts[string(text)]--
	}
	var lines []string
	list := func(sign string, content []byte, direction int) {
		limit := len(lines) + maxItems/2
		for text := range printableRuns(content) {
			if counts[string(text)]*direction <= 0 {
				continue
			}
			if len(lines) == limit {
				d.Cut = true
				return
			}
			counts[string(text)] = 0
			lines = append(lines, sign+string(text))
		}
	}
	list("-", a, 1)
	list("+", b, -1)
	d.addLines(lines)
}

func isPrintable(c byte) bool { return ' ' <= c && c <= '~' }

func printableRuns(content []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start := 0
		for i := 0; i <= len(content); i++ {
			if i < len(content) && isPrintable(content[i]) {
				continue
			}
			if i-start >= minString && !yield(content[start:i]) {
				return
			}
			start = i + 1
		}
	}
}
