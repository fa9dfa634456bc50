package replay

import (
	"bytes"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/toolchain/include"
)

// Mover puts a root before the absolute paths in text. It knows no tool's flags,
// only how paths sit in commands.
type Mover struct {
	// moves says, for folded paths, whether they and all below them move. The
	// longest that matches decides.
	moves   map[string]bool
	longest int
}

// Set says whether a clean path, and all below it, moves.
func (m *Mover) Set(path string, moves bool) {
	if m.moves == nil {
		m.moves = map[string]bool{}
	}
	m.moves[foldPath(path)], m.longest = moves, max(m.longest, len(path))
}

func foldPath(path string) string { return files.Fold(filepath.FromSlash(path)) }

// Below returns where an absolute path is below root. A drive becomes a folder.
func Below(root, path string) string {
	volume := filepath.VolumeName(path)
	if volume == "" {
		return root + path
	}
	return root + `\` + strings.Trim(volume, `\/:`) + path[len(volume):]
}

// Above returns the relative path from a folder up to the root that it is below.
func Above(folder string) string {
	depth := len(strings.FieldsFunc(filepath.ToSlash(Below("", folder)), func(r rune) bool { return r == '/' }))
	return filepath.FromSlash(strings.TrimPrefix("."+strings.Repeat("/..", depth), "./"))
}

// separators are the characters that may stand beside a path.
const separators = " \t\r\n=\"'`,:;()<>@|&"

// Text moves the paths in text to below root.
func (m *Mover) Text(text, root string) string {
	prefix := "/"
	if runtime.GOOS == "windows" {
		prefix = "" // A path starts with any drive letter.
	}
	return relocate.ReplacePaths(text, prefix, func(start int) (int, string) {
		if !startsPath(text, start) {
			return 0, ""
		}
		length, moves := m.match(text[start:])
		path := text[start : start+length]
		if moves {
			path = Below(root, path)
		}
		return length, path
	})
}

// startsPath accepts a path that is joined to a flag, if the flag's letters are
// all of one case: in -Isrc/lib the slash starts nothing. That is stricter than
// relocate.Mapping, which must not miss a root, and restores what it replaced.
func startsPath(text string, i int) bool {
	if runtime.GOOS == "windows" {
		return i+2 < len(text) && text[i+1] == ':' && filepath.IsAbs(text[i:i+3])
	}
	word := text[strings.LastIndexAny(text[:i], separators)+1 : i]
	flag, dashed := strings.CutPrefix(word, "-")
	return word == "" || dashed && (strings.Trim(flag, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" || strings.Trim(flag, "abcdefghijklmnopqrstuvwxyz") == "")
}

func (m *Mover) match(text string) (length int, moves bool) {
	for end := min(len(text), m.longest); end > 1; end-- {
		if end == len(text) || strings.IndexByte(separators+`/\`, text[end]) >= 0 {
			if moves, ok := m.moves[foldPath(text[:end])]; ok {
				return end, moves
			}
		}
	}
	return 0, false
}

// Env moves the paths in variables. Programs and their libraries are looked for
// in the old places too, since a tool's own files may not have moved.
func (m *Mover) Env(env []string, root string) []string {
	return mapped(env, func(entry string) string {
		name, value, _ := strings.Cut(entry, "=")
		moved := m.Text(value, root)
		if moved != value && (strings.EqualFold(name, "PATH") || name == "LD_LIBRARY_PATH") {
			moved += string(filepath.ListSeparator) + value
		}
		return name + "=" + moved
	})
}

// Includes moves the absolute paths that a source includes, as the unity files
// and precompiled headers of generators do.
func (m *Mover) Includes(source []byte, root string) []byte {
	if runtime.GOOS != "windows" && !bytes.Contains(source, []byte(`"/`)) || bytes.IndexByte(source, 0) >= 0 {
		return source
	}
	var moved []byte
	for line := range bytes.Lines(source) {
		if include.IsQuotedInclude(line) {
			line = []byte(m.Text(string(line), root))
		}
		moved = append(moved, line...)
	}
	return moved
}

// LinkTarget spells a symlink's target so that it stays below any root.
func LinkTarget(link, target string) string {
	folder := filepath.Dir(link)
	if !filepath.IsAbs(target) {
		target = filepath.Join(folder, target)
	}
	relative, _ := filepath.Rel(Below("", folder), Below("", filepath.Clean(target)))
	return relative
}
