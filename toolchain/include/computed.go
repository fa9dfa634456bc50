package include

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

// followExpanded repeats the searches that the preprocessor printed. It does not
// say which file asked, so one in quotes starts from each that includes a macro.
func (w *walk) followExpanded(operands []directive) {
	for _, operand := range operands {
		spelled := w.named[baseName(operand.name)]
		switch {
		case !operand.quoted || filepath.IsAbs(operand.name):
			w.include(request{directive: operand})
		case !spelled && len(w.computedFrom) == 0:
			w.Unknown = "no source was seen to include " + operand.name
		}
		for _, folder := range w.computedFrom {
			if w.include(newRequest(operand, folder)); !spelled {
				w.precompiled(newRequest(operand, folder))
			}
		}
	}
	if len(w.computedFrom) == 0 {
		return
	}
	for _, path := range w.Reads {
		if _, err := os.Readlink(path); err == nil {
			target, _ := filepath.EvalSymlinks(path)
			w.named[baseName(target)] = true
		}
	}
	for _, path := range w.texts {
		if !w.named[baseName(path)] && !slices.Contains(w.compile.Sources, path) {
			w.Unnamed = append(w.Unnamed, path)
		}
	}
}

// explainComputed covers each #include of a macro, which may have named any
// header by its path below any folder of the search.
func (w *walk) explainComputed() {
	folders := slices.Concat(w.compile.QuoteDirs, w.compile.Dirs)
	first := slices.Concat(w.computedFrom, w.compile.MissingDirs)
	for _, folder := range w.computedFrom {
		first = append(first, w.compile.Includers[folder]...)
	}
	for i, folder := range folders {
		// gcc may list a system header by its real path.
		resolved, err := filepath.EvalSymlinks(folder)
		earlier := slices.Concat(first, folders[:i])
		for _, header := range w.texts {
			name, ok := below(folder, header)
			if !ok && err == nil {
				name, ok = below(resolved, header)
			}
			if !ok {
				continue
			}
			w.add(toolchain.Abs(folder, name))
			for _, other := range earlier {
				w.dependUnlessRead(toolchain.Abs(other, name))
			}
		}
	}
}

// below returns the rest of a path that starts with a folder.
func below(folder, path string) (string, bool) {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(folder, "/"))
	if !ok || len(rest) < 2 || !os.IsPathSeparator(rest[0]) {
		return "", false
	}
	return rest[1:], true
}

func (w *walk) dependUnlessRead(path string) {
	if !w.read[path] {
		w.lookups.Depend(path)
	}
}
