package include

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

// request is one search: a directive, and for a quoted one its first folder.
type request struct {
	directive
	from string
}

type walk struct {
	scanner *Scanner
	compile Compile
	lookups *toolchain.Lookups
	Findings
	// limit is set when predicting.
	limit int

	read map[string]bool
	// texts are the files to scan, in the order that they were found.
	texts []string
	// baseNames are those of the listed headers. An #include of another name
	// was in a branch not taken.
	baseNames map[string]bool
	searched  map[request]bool
	// computedFrom holds the folders of files that include a macro.
	computedFrom []string
	names        map[string][]directive
	macroQueries []macroQuery
}

type macroQuery struct{ macro, file string }

func (s *Scanner) newWalk(compile Compile, headers []string) *walk {
	for _, list := range []*[]string{&compile.Sources, &compile.QuoteDirs, &compile.Dirs, &compile.MissingDirs, &compile.EmbedDirs} {
		absolute := make([]string, len(*list))
		for i, path := range *list {
			absolute[i] = toolchain.Abs(compile.Dir, path)
		}
		*list = absolute
	}
	w := &walk{
		scanner:   s,
		compile:   compile,
		lookups:   toolchain.NewLookups(compile.Dir),
		read:      make(map[string]bool, len(headers)),
		baseNames: make(map[string]bool, len(headers)),
		searched:  make(map[request]bool, len(headers)),
		names:     map[string][]directive{},
	}
	for _, path := range slices.Concat(compile.Sources, headers) {
		path = toolchain.Abs(compile.Dir, path)
		w.addText(path)
		w.lookups.Found(path)
		w.baseNames[baseName(path)] = true
	}
	return w
}

func baseName(path string) string { return strings.ToLower(filepath.Base(path)) }

func (w *walk) add(path string) bool {
	if w.read[path] {
		return false
	}
	w.read[path] = true
	w.Reads = append(w.Reads, path)
	return true
}

func (w *walk) addText(path string) {
	if w.add(path) {
		w.texts = append(w.texts, path)
	}
}

// run reports false if a prediction has to be given up.
func (w *walk) run() bool {
	for _, name := range w.compile.Forced {
		forced := request{directive{name: name, quoted: true}, w.compile.Dir}
		w.precompiled(forced)
		w.include(forced)
	}
	for _, name := range w.compile.Implicit {
		w.query(request{directive: directive{name: name}})
		w.include(request{directive: directive{name: name}})
	}
	w.visit(scanDefines(w.compile.Defines), toolchain.Abs(w.compile.Dir, "the command line"))
	for i := 0; i < len(w.texts); i++ {
		file := w.texts[i]
		found, err := w.scanner.scan(file)
		if err != nil {
			w.Unknown = err.Error()
			continue
		}
		if w.limit > 0 && w.limit < math.MaxInt && (found.computed || len(w.texts) > w.limit) {
			return false
		}
		w.visit(found, file)
	}
	return true
}

func (w *walk) visit(found *source, file string) {
	folder := toolchain.Folder(file)
	isSource := slices.Contains(w.compile.Sources, file)
	for _, operand := range found.includes {
		if isSource {
			w.precompiled(newRequest(operand, folder))
		}
		w.include(newRequest(operand, folder))
	}
	for _, operand := range found.queries {
		w.query(newRequest(operand, folder))
	}
	for _, macro := range found.queryMacros {
		w.macroQueries = append(w.macroQueries, macroQuery{macro, file})
	}
	for macro, operands := range found.names {
		w.names[macro] = append(w.names[macro], operands...)
	}
	for _, operand := range found.embeds {
		w.embed(operand, folder)
	}
	if found.unknownEmbed {
		w.Unknown = file + " embeds a file whose name is computed"
	}
	if found.computed && !slices.Contains(w.computedFrom, folder) {
		w.computedFrom = append(w.computedFrom, folder)
	}
}

func newRequest(operand directive, folder string) request {
	if !operand.quoted {
		folder = ""
	}
	return request{operand, folder}
}

// candidates lists the paths that a search tries, up to the first file. Where
// an #include_next starts is not known, so it tries them all.
func (w *walk) candidates(r request) []string {
	r.name = w.spelled(r.name)
	if filepath.IsAbs(r.name) {
		return []string{r.name}
	}
	var paths []string
	try := func(folders ...string) bool {
		for _, folder := range folders {
			path := toolchain.Abs(folder, r.name)
			paths = append(paths, path)
			if !r.next && w.lookups.IsFile(path) {
				return true
			}
		}
		return false
	}
	if r.quoted && try(r.from) {
		return paths
	}
	// A folder's headers may have different includers, so none ends the search.
	for _, folder := range w.compile.Includers[r.from] {
		try(folder)
	}
	_ = try(w.compile.MissingDirs...) || (r.quoted || r.next) && try(w.compile.QuoteDirs...) || try(w.compile.Dirs...)
	return paths
}

func (w *walk) spelled(name string) string {
	if w.compile.Includers == nil {
		return name
	}
	return strings.ReplaceAll(name, `\`, "/")
}

func (w *walk) include(r request) {
	if w.searched[r] {
		return
	}
	w.searched[r] = true
	paths := w.candidates(r)
	if w.limit == 0 && !w.baseNames[baseName(w.spelled(r.name))] && !slices.ContainsFunc(paths, w.isLink) {
		return
	}
	for _, path := range paths {
		switch {
		case !w.lookups.IsFile(path):
			w.lookups.Depend(path)
		case w.limit > 0:
			w.addText(path)
		default:
			// The compiler may have listed it by its real path, or passed it
			// over as a copy of a "#pragma once" header.
			w.add(path)
		}
	}
}

// isLink finds the header that a compiler listed under its target's name.
func (w *walk) isLink(path string) bool {
	if !w.lookups.IsFile(path) {
		return false
	}
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&os.ModeSymlink != 0
}

func (w *walk) query(r request) {
	for _, path := range w.candidates(r) {
		w.lookups.Depend(path)
	}
}

func (w *walk) precompiled(r request) {
	for _, header := range w.candidates(r) {
		for _, suffix := range w.compile.Precompiled {
			path := header + suffix
			switch info, err := os.Stat(path); {
			case err != nil:
				w.lookups.Depend(path)
			case info.IsDir():
				w.Unknown = path + " is a folder of precompiled headers"
			case w.add(path):
				w.Precompiled = append(w.Precompiled, path)
				w.query(r)
			}
		}
	}
}

// embed depends on every place where the file could be, since assemblers and
// preprocessors differ in their order.
func (w *walk) embed(operand embed, folder string) {
	c := w.compile
	for _, dir := range slices.Concat([]string{c.Dir, folder}, c.EmbedDirs, c.QuoteDirs, c.MissingDirs, c.Dirs) {
		switch path := toolchain.Abs(dir, operand.name); {
		case !w.lookups.IsFile(path):
			w.lookups.Depend(path)
		case operand.assembly:
			w.addText(path)
		default:
			w.add(path)
		}
	}
}

func (w *walk) finish() Findings {
	for _, q := range w.macroQueries {
		if len(w.names[q.macro]) == 0 {
			w.Unknown = fmt.Sprintf("%s asks for a header whose name, %s, is computed", q.file, q.macro)
		}
		for _, operand := range w.names[q.macro] {
			operand.next = true
			w.query(newRequest(operand, toolchain.Folder(q.file)))
		}
	}
	if len(w.computedFrom) > 0 {
		w.explainComputed()
	}
	w.Absent = w.lookups.Absent()
	return w.Findings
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
