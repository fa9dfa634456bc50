package replay

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/toolchain"
)

// showProgram shows a program and its installation, as /opt/gcc for
// /opt/gcc/bin/gcc, unless that would show the project too.
func (r *replayer) showProgram(path string) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return
	}
	for _, program := range []string{path, resolved} {
		folder := filepath.Dir(program)
		if filepath.Base(folder) == "bin" && !files.Within(r.Dir, filepath.Dir(folder)) {
			r.visible = append(r.visible, filepath.Dir(folder))
		} else if !files.Within(program, r.Dir) || !slices.ContainsFunc(r.Inputs, func(e files.Entry) bool { return e.Path == resolved }) {
			r.visible = append(r.visible, program)
		}
	}
}

// showProgramsOf shows the installed programs that a shell line may run.
func (r *replayer) showProgramsOf(line string) {
	if r.Foreign {
		r.extend("PATH", os.Getenv("PATH"))
	}
	for _, folder := range filepath.SplitList(toolchain.Getenv(r.Env, "PATH")) {
		if filepath.IsAbs(folder) && !files.Within(r.Dir, folder) && !files.Within(folder, r.Dir) {
			r.visible = append(r.visible, folder)
			if prefix := filepath.Dir(folder); filepath.Base(folder) == "bin" && !files.Within(r.Dir, prefix) {
				r.visible = append(r.visible, prefix)
			}
		}
	}
	words := strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(separators, c) && c != ':' })
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
		if path, ok := toolchain.LookPath(word, r.Dir, r.Env); ok && filepath.Base(filepath.Dir(path)) == "bin" {
			r.showProgram(path)
		}
	}
}

// showPathsOf shows what an added flag names: itself, or what follows its letter,
// its equals sign or its first slash.
func (r *replayer) showPathsOf(flag string) {
	if r.writesAnywhere() {
		return
	}
	for _, start := range []int{0, min(2, len(flag)), strings.LastIndexAny(flag, "=,") + 1, max(0, strings.IndexByte(flag, '/'))} {
		if flag[start:] != "" {
			r.visible = append(r.visible, toolchain.Abs(r.Commands[0].Dir, flag[start:]))
		}
	}
}
