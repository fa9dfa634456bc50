package sandbox

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/saggar-build/saggar/internal/exec/action"
)

// word is an argument of a program: text, or else a string in a tracee's memory.
type word struct {
	text    string
	address uint64
}

func textWords(texts []string) []word {
	words := make([]word, len(texts))
	for i, text := range texts {
		words[i].text = text
	}
	return words
}

// execArgs is how to start a program of the root.
type execArgs struct {
	// file is real.
	file string
	args []word
	// program is what the process is to take itself for.
	program string
}

// execute rewrites an execve, and returns the program.
func (t *tracer) execute(p *tracee) string {
	start, errno := t.launch(p.readText(*p.argument(0)), t.folderOf(p.pid, unix.AT_FDCWD), p.readList(*p.argument(1)))
	if errno != 0 {
		p.fail(errno)
		return ""
	}
	*p.argument(0), *p.argument(1) = p.pushText(start.file), p.pushList(start.args)
	return start.program
}

// launch does the kernel's part in starting a program, since the kernel would take
// a script's interpreter, and a program's loader, from outside the root.
func (t *tracer) launch(path, dir string, args []word) (execArgs, unix.Errno) {
	if len(args) == 0 {
		args = []word{{}}
	}
	const deepest = 5
	for range deepest {
		if !filepath.IsAbs(path) {
			path = dir + "/" + path
		}
		at, head, errno := t.openProgram(path)
		if errno != 0 {
			return execArgs{}, errno
		}
		if line, isScript := bytes.CutPrefix(head, []byte("#!")); isScript {
			line, _, _ = bytes.Cut(line, []byte("\n"))
			words := strings.SplitN(strings.TrimSpace(string(line)), " ", 2)
			path, args = words[0], slices.Concat(textWords(append(words, path)), args[1:])
			continue
		}
		if !bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
			return execArgs{}, unix.ENOEXEC
		}
		return t.load(path, at, head, args)
	}
	return execArgs{}, unix.ELOOP
}

func (t *tracer) load(path string, at resolvedPath, head []byte, args []word) (execArgs, unix.Errno) {
	file, err := os.Open(t.real(at))
	if err != nil {
		return execArgs{}, unix.EACCES
	}
	defer file.Close()
	name, err := loader(file, head)
	if err != nil {
		return execArgs{}, unix.ENOEXEC
	}
	if name == "" {
		return execArgs{file: t.real(at), args: args, program: at.path}, 0
	}
	loaderAt, _, errno := t.openProgram(name)
	if errno != 0 {
		return execArgs{}, errno
	}
	// Before glibc 2.33 the program is called by the path that the loader is given.
	first := textWords([]string{name, path})
	if code, _ := os.ReadFile(t.real(loaderAt)); bytes.Contains(code, []byte("argv0")) {
		first = []word{{text: name}, {text: "--argv0"}, args[0], {text: at.path}}
	}
	return execArgs{file: t.real(loaderAt), args: slices.Concat(first, args[1:]), program: at.path}, 0
}

// openProgram returns as much of a program's start as the kernel looks at.
func (t *tracer) openProgram(path string) (resolvedPath, []byte, unix.Errno) {
	at := t.find(path, true)
	t.note(path, action.Executed, at.err == 0)
	if at.err != 0 {
		return at, nil, at.err
	}
	file, err := os.Open(t.real(at))
	if err != nil {
		return at, nil, unix.EACCES
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || at.isFolder || info.Mode()&0o111 == 0 {
		return at, nil, unix.EACCES
	}
	head := make([]byte, 256)
	size, _ := file.Read(head)
	return at, head[:size], 0
}
