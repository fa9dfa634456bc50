package gcc

import (
	"path/filepath"
	"slices"
	"strings"
)

// splitDepfile returns a depfile's targets with their colon, and the words that
// follow, all still escaped.
func splitDepfile(text []byte) (targets string, words []string) {
	const space = "\x00"
	targets, rest, _ := strings.Cut(string(text), ": ")
	rest, _, _ = strings.Cut(strings.NewReplacer("\\\n", " ", `\ `, space).Replace(rest), "\n")
	for word := range strings.SplitSeq(rest, " ") {
		if word != "" {
			words = append(words, strings.ReplaceAll(word, space, `\ `))
		}
	}
	return targets + ":", words
}

var depfileEscapes = strings.NewReplacer(`\ `, " ", `\#`, "#", "$$", "$")

// listedThrough returns a depfile's words up to the last that is one of the files.
// It goes on through those that were never entered, since clang also lists the
// files that a header only asks about.
func listedThrough(text []byte, files []string, entered map[string]bool) []string {
	unlisted := make(map[string]bool, len(files))
	for _, file := range files {
		unlisted[filepath.Clean(file)] = true
	}
	_, words := splitDepfile(text)
	// The first is the source.
	end := min(1, len(words))
	for i, word := range words {
		if file := filepath.Clean(depfileEscapes.Replace(word)); unlisted[file] {
			unlisted[file], end = false, i+1
		}
	}
	for end < len(words) && !entered[filepath.Clean(depfileEscapes.Replace(words[end]))] {
		end++
	}
	return words[:end]
}

// mergeDepfile turns the depfile of a compile with a header into that of a plain
// one, laid out as the compiler would. hidden are parts of the header's own paths.
func (inv *invocation) mergeDepfile(text []byte, p *proof, hidden ...string) []byte {
	const width = 72
	targets, own := splitDepfile(text)
	listed := make(map[string]bool, len(p.Listed))
	for _, word := range p.Listed {
		listed[word] = true
	}
	words := append(p.Listed, slices.DeleteFunc(own, func(word string) bool {
		return listed[word] || containsAny(depfileEscapes.Replace(word), hidden...)
	})...)

	out := []byte(targets)
	column := len(targets) - strings.LastIndexByte(targets, '\n') - 1
	for _, word := range words {
		size := len(word)
		if inv.tool.Family == familyGCC {
			if column+size > width {
				out, column = append(out, " \\\n"...), 0
			}
		} else if size = len(depfileEscapes.Replace(word)); column+size > width {
			out, column = append(out, " \\\n "...), 2
		}
		out, column = append(append(out, ' '), word...), column+size+1
	}
	out = append(out, '\n')
	for i := 1; i < len(words) && inv.has("-MP"); i++ {
		if p.Spaced {
			out = append(out, '\n')
		}
		out = append(append(out, words[i]...), ":\n"...)
	}
	return out
}
