package plan

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/include"
)

// SearchLists returns those of the step's plans.
func (n *Node) SearchLists() (lists [][]string) {
	for i := range n.Plans {
		lists = append(lists, n.Plans[i].SearchLists...)
	}
	return lists
}

// WithoutLists returns a call's arguments less the options that its SearchLists stand for.
func (n *Node) WithoutLists(call int, args []string) (rest []string) {
	if call >= len(n.Plans) {
		return args
	}
	for options := n.Plans[call].ListOptions; len(args) > 0; {
		if len(options) > 0 && slices.Equal(args[:min(len(args), len(options[0]))], options[0]) {
			args, options = args[len(options[0]):], options[1:]
		} else {
			rest, args = append(rest, args[0]), args[1:]
		}
	}
	return rest
}

// SearchesAlike reports whether a run with other lists, which touched the inputs, would
// have found the same files with the step's. Every name that it sought starts with some
// part of an input's path, so a folder that has no such entry can be put in or left out.
// unsearched are the look-ups that the step would have added.
func (n *Node) SearchesAlike(other [][]string, inputs []files.FileState) (unsearched []files.FileState, alike bool) {
	// Some file systems ignore case.
	fold := func(name string) string { return libraryName(strings.ToLower(name)) }
	names, folded := map[string]bool{}, map[string]bool{}
	for i := range inputs {
		for name := range strings.SplitSeq(inputs[i].Path, string(filepath.Separator)) {
			if name != "" && !names[name] {
				names[name], names[libraryName(name)], folded[fold(name)] = true, true, true
			}
		}
	}
	isUnrelated := func(folder string) bool {
		folder = toolchain.Abs(n.Dir, folder)
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			// A compiler is silent only about one that is missing.
			return errors.Is(err, fs.ErrNotExist)
		}
		l := n.Planner.list(folder)
		return l.err == nil && !slices.ContainsFunc(l.names, func(name string) bool { return folded[fold(name)] })
	}
	lists := n.SearchLists()
	if !slices.EqualFunc(lists, other, func(ours, theirs []string) bool {
		return slices.Equal(slices.DeleteFunc(slices.Clone(ours), isUnrelated), slices.DeleteFunc(slices.Clone(theirs), isUnrelated))
	}) || slices.ContainsFunc(inputs, n.Planner.mayHideName) {
		return nil, false
	}
	added := files.NewSetIn(n.Dir)
	for i := range lists {
		for _, folder := range lists[i] {
			if slices.Contains(other[i], folder) {
				continue
			}
			for name := range names {
				added.Add(toolchain.Abs(n.Dir, folder)+"/"+name, files.Presence)
				if stem, ok := strings.CutSuffix(name, ".so"); ok {
					added.Add(toolchain.Abs(n.Dir, folder)+"/"+stem+".a", files.Presence)
				}
			}
		}
	}
	unsearched = n.Planner.Reader.Answer(added)
	// A file may have come since the folder was listed.
	return unsearched, !slices.ContainsFunc(unsearched, func(s files.FileState) bool { return s.Kind == files.File })
}

// mayHideName reports whether a header may seek a name with ".." that no path shows: its
// search skips the first list, and gcc opens a system header by its real path.
func (p *Planner) mayHideName(input files.FileState) bool {
	if input.Kind != files.File || input.Query != files.Content {
		return false
	}
	if known, ok := p.hideNames.Load(input.Digest); ok {
		return known.(bool)
	}
	file, err := os.Open(input.Path)
	if err != nil {
		return true
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 512))
	if err == nil && bytes.IndexByte(text, 0) < 0 {
		text, err = os.ReadFile(input.Path)
	}
	hides := err != nil || include.NextMayGoUp(text)
	p.hideNames.Store(input.Digest, hides)
	return hides
}
