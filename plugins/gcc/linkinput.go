package gcc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/toolchain"
)

// linkerInput is what a file makes the linker do beyond reading it.
type linkerInput struct {
	// compiled is set if it holds LTO code. The link compiles that, and so reads
	// whatever its assembly names.
	compiled bool
	// needs and runPath are those of a shared library.
	needs, runPath []string
	// searchDirs are those that a linker script adds.
	searchDirs []string
}

var searchDirCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`SEARCH_DIR\s*\(\s*"?=?([^")]*[^")\s])`) })

func scriptDirs(script []byte) (folders []string) {
	for _, match := range searchDirCommand().FindAllSubmatch(script, -1) {
		folders = append(folders, string(match[1]))
	}
	return folders
}

func readLinkerInput(path string) (input linkerInput, err error) {
	if input.needs, input.runPath = toolchain.Needs(path); len(input.needs) > 0 {
		return input, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return input, err
	}
	defer file.Close()
	// gcc's sections, and the start of LLVM's bitcode, in an object or any member.
	const gccMark, llvmMark, overlap = ".gnu.lto_", "BC\xc0\xde\x35\x14", 16
	chunk := make([]byte, 256<<10)
	for offset := int64(0); err == nil && !input.compiled; offset += int64(len(chunk) - overlap) {
		var size int
		size, err = file.ReadAt(chunk, offset)
		input.compiled = bytes.Contains(chunk[:size], []byte(gccMark)) || bytes.Contains(chunk[:size], []byte(llvmMark))
		if offset == 0 && bytes.IndexByte(chunk[:size], 0) < 0 {
			input.searchDirs = scriptDirs(chunk[:size])
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return input, err
}

// explainContents covers what the files of a link asked for: the folders that
// scripts add, and the libraries that shared ones need.
func (s *librarySearch) explainContents(ctx context.Context, paths []string) {
	run := s.run
	var needs, folders []string
	for _, path := range paths {
		path = run.abs(path)
		input, err := run.driver.contents.Get([]string{path, fileState(path)}, func() (linkerInput, error) { return readLinkerInput(path) })
		if input.compiled {
			run.refuse("the link compiles the LTO code in " + path + ", and cannot list what that reads")
		} else if err != nil && !os.IsNotExist(err) {
			run.refuse(err.Error())
		}
		needs, folders = append(needs, input.needs...), append(folders, input.runPath...)
		s.others = append(s.others, s.absolute(input.searchDirs)...)
	}
	if len(needs) == 0 {
		return
	}
	system := slices.Concat(s.linkerDirs(ctx), folders, run.runtimeDirs())
	folders = slices.Concat(system, toolchain.LoaderFolders(""))
	if root := s.sysroot(ctx); root != "" {
		folders = append(folders, toolchain.LoaderFolders(root)...)
		run.account.Reads = append(run.account.Reads, root+"/etc/ld.so.conf")
		for _, folder := range system {
			folders = append(folders, root+folder)
		}
	}
	s.depend(unique(needs), s.absolute(folders)...)
}

// sysroot is the folder that the linker takes for /, or "".
func (s *librarySearch) sysroot(ctx context.Context) (root string) {
	if s.run.tool.Family == familyGCC {
		root, _ = s.run.driver.probe(ctx, s.run.tool, s.run.Command, "", "-print-sysroot")
	}
	for _, opt := range s.run.options {
		if opt.name == "--sysroot" {
			root = opt.value
		}
	}
	return strings.TrimRight(root, "/\n")
}

// loaderFacts key the folders of ld.so.conf, where the linker seeks what shared
// libraries need. No list of files would show that the configuration has gained one.
func (inv *invocation) loaderFacts() []string {
	if !inv.links() {
		return nil
	}
	return []string{"ld.so.conf: " + strings.Join(toolchain.LoaderFolders(""), ":")}
}
