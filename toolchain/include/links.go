package include

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/toolchain"
)

// Links lists the other paths by which a compile may have reached its headers:
// those that lead to one through a symlink below a folder of the search. It is
// the part of Explain that watching the compiler's opens does not give.
//
// The folders may be in any order, and more than were searched. Links fails if
// there is an #include of a macro, which only Explain can cover.
func (s Sources) Links(compile Compile) ([]string, bool) {
	var folders []*linkIndex
	for _, folder := range slices.Concat(compile.QuoteDirs, compile.Dirs) {
		folders = append(folders, s.scanner.linksBelow(toolchain.Abs(compile.Dir, folder), compile.Dir))
	}
	var links []string
	sought := map[directive]bool{}
	seek := func(operand directive, own string) {
		if operand.quoted {
			links = s.scanner.linksBelow(own, compile.Dir).add(links, operand.name)
		}
		if !sought[operand] {
			sought[operand] = true
			for _, folder := range folders {
				links = folder.add(links, operand.name)
			}
		}
	}
	for _, name := range slices.Concat(compile.Forced, compile.Implicit) {
		seek(directive{name: name}, "")
	}
	read := make(map[string]bool, len(s.files))
	for _, file := range s.files {
		read[file.path] = true
		if file.computed {
			return nil, false
		}
		for _, operand := range slices.Concat(file.includes, file.queries) {
			seek(operand, toolchain.Folder(file.path))
		}
	}
	// The rest are named in branches that were not taken.
	return slices.DeleteFunc(links, func(link string) bool {
		target, err := filepath.EvalSymlinks(link)
		return err != nil || !read[target]
	}), true
}

// linkIndex tells which names below a folder pass through a symlink.
type linkIndex struct {
	folder string
	mu     sync.Mutex
	names  map[string]way
}

type way uint8

const (
	nowhere way = iota
	direct
	linked
)

// linksBelow remembers its answers for the life of the process, except in the
// command's own folder, where other steps make links.
func (s *Scanner) linksBelow(folder, dir string) *linkIndex {
	if _, inside := below(dir, folder); inside || folder == dir {
		return &linkIndex{folder: folder, names: map[string]way{}}
	}
	index, ok := s.links.Load(folder)
	if !ok {
		index, _ = s.links.LoadOrStore(folder, &linkIndex{folder: folder, names: map[string]way{}})
	}
	return index.(*linkIndex)
}

func (ix *linkIndex) add(links []string, name string) []string {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if filepath.IsAbs(name) || ix.wayTo(name) != linked {
		return links
	}
	return append(links, toolchain.Abs(ix.folder, name))
}

func (ix *linkIndex) wayTo(name string) way {
	if known, ok := ix.names[name]; ok {
		return known
	}
	found := direct
	if at := strings.LastIndexByte(name, '/'); at > 0 {
		if found = ix.wayTo(name[:at]); found == nowhere {
			return nowhere
		}
	}
	if info, err := os.Lstat(toolchain.Abs(ix.folder, name)); err != nil {
		found = nowhere
	} else if info.Mode()&os.ModeSymlink != 0 {
		found = linked
	}
	ix.names[name] = found
	return found
}
