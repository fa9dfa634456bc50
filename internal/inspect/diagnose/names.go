package diagnose

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
)

// library is a set of headers in which a name is sought.
type library struct {
	// title is empty unless the name can only be this library's.
	title string
	// include is the folder that its headers are named from.
	include string
	headers []string
	// loose is set where a match may be by chance, so that only a trial can tell.
	loose bool
}

func (q *inquiry) unknownName(fact driver.Fact) (findings []finding) {
	name := strings.TrimPrefix(fact.Name, "::")
	if fact.Other != "" {
		return q.including(name, fact.Other, fact.Other).only()
	}
	if r := replacementOf("device", name); r != nil && !q.usesNVCC() && filepath.Ext(q.source()) != ".cu" && len(q.options) > 0 {
		return r.finding(name).only()
	}
	known := replacementOf("name", name)
	if known != nil && known.Include != "" {
		if needed := known.Standard; needed != "" && standardYear(q.standard().Value) < standardYear(needed) {
			findings = q.needsStandard(needed, name)
			// The compiler's own default may be new enough.
			findings[0].unsure = q.standard().Value == ""
		}
		f := q.including(name, known.Include, known.Include)
		f.unsure = slices.ContainsFunc(q.step.Inputs, func(e files.Entry) bool { return e.Kind == files.File && endsWith(known.Include)(e.Path) })
		return append(findings, f)
	}
	absentFrom := ""
	for _, lib := range q.librariesFor(name) {
		declared, mentioned := lib.search(name)
		if !mentioned && len(lib.headers) > 0 {
			absentFrom = cmp.Or(absentFrom, lib.title)
		}
		for _, at := range firstFew(declared, 2) {
			findings = append(findings, q.declaredAt(name, lib, at)...)
		}
	}
	if known != nil {
		findings = append(findings, known.finding(name))
	} else if absentFrom != "" && !strings.Contains(q.First.Message, "did you mean") {
		findings = append(findings, found("other-version", fmt.Sprintf("no header of %s has %s", absentFrom, name),
			"unless the name is misspelt, the code is for another version: install the one that the project asks for, or a release of the project for this one"))
	}
	return findings
}

// declaredAt explains why the step did not see a declaration.
func (q *inquiry) declaredAt(name string, lib library, at driver.Location) []finding {
	if q.read(at.File) {
		return q.underConditions(at, name)
	}
	spelled := filepath.ToSlash(at.File[len(lib.include)+1:])
	if r := replacementOf("inner", spelled); r != nil {
		if r.Include == "" {
			return q.underLimitedAPI(name)
		}
		spelled = r.Include
	}
	f := q.including(name, strings.TrimPrefix(spelled, "torch/csrc/api/include/"), filepath.Join(lib.include, spelled))
	f.unsure = lib.loose || len(q.step.Tools) == 0
	return f.only()
}

func (q *inquiry) including(name, header, path string) finding {
	f := q.adding("missing-include", fmt.Sprintf("%s is declared in %s, which is not included before it is used", name, header), q.spell(driver.ForcedInclude, path))
	at := q.First.Location
	if q.Own.File != "" && !isOwn(q.step, at.File) {
		at = q.Own
	}
	f.Remedy = fmt.Sprintf("add #include <%s> to %s", header, q.short(q.abs(at.File)))
	return f
}

// librariesFor returns where a name may be declared, by what it starts with.
func (q *inquiry) librariesFor(name string) (libraries []library) {
	headers := func(dir string) []string {
		return where(q.tree(dir), func(path string) bool {
			return slices.Contains([]string{".h", ".hpp", ".hh", ".cuh"}, filepath.Ext(path))
		})
	}
	includes := q.folders(driver.IncludeDir)
	if t := q.torch(); t != nil && t.used && hasAnyPrefix(name, "at::", "c10::", "torch::", "AT_", "C10_", "TORCH_", "gpuAtomic") {
		// Each of thousands of operators has its headers, named after it.
		operators, word := filepath.Join(t.include(), "ATen", "ops"), lastName(name)
		paths := slices.Concat(glob(operators, word+".h"), headers(filepath.Join(t.include(), "c10")),
			where(headers(filepath.Join(t.include(), "ATen")), func(path string) bool { return !files.Within(path, operators) }), headers(filepath.Join(t.include(), "torch")))
		return []library{{title: t.String(), include: t.include(), headers: paths}}
	}
	if i := slices.IndexFunc(includes, func(dir string) bool { return exists(filepath.Join(dir, "numpy", "ndarraytypes.h")) }); i >= 0 && hasAnyPrefix(name, "PyArray", "NPY_", "npy_", "PyUFunc", "PyDataType") {
		return []library{{title: "NumPy " + q.installedVersion("numpy"), include: includes[i], headers: headers(includes[i])}}
	}
	if dir, version, named := q.pythonInclude(); named && hasPythonPrefix(name) {
		// A project may give its own names that start.
		libraries = append(libraries, library{title: when(!q.projectMentions(name), "Python %s", version), include: dir, headers: headers(dir)})
	}
	if regexp.MustCompile(`^(?:__(?:half|nv_|h[a-z]|float2|bfloat)|half2?$|nv_|cu(?:da|blas|rand|sparse|solver|fft|dnn)?[A-Z]|CU[A-Za-z]|nvcuda)`).MatchString(name) {
		for _, kit := range firstFew(q.toolkits(), 1) {
			for _, dir := range glob(kit, "include", "targets/*/include") {
				libraries = append(libraries, library{include: dir, headers: where(glob(dir, "cu*.h", "driver_types.h", "mma.h"), func(path string) bool { return !strings.Contains(path, "cupti") })})
			}
		}
	}
	for _, dir := range distinct(q.searchedForHeaders()) {
		if q.short(dir) != dir {
			libraries = append(libraries, library{include: dir, headers: firstFew(headers(dir), 1000), loose: true})
		}
	}
	if !strings.Contains(name, "::") && len(q.systemPrefixes()) > 0 {
		libraries = append(libraries, library{include: "/usr/include", headers: glob("/usr/include", "*.h", "arpa/*.h"), loose: true})
	}
	return libraries
}

// projectMentions reports whether a header of the project's has a name.
func (q *inquiry) projectMentions(name string) bool {
	declared, _ := library{headers: firstFew(q.projectFiles(func(path string) bool { return strings.HasPrefix(filepath.Ext(path), ".h") }), 1000)}.search(name)
	return len(declared) > 0
}

func hasPythonPrefix(name string) bool { return regexp.MustCompile(`^_?Py[A-Z_]`).MatchString(name) }

func lastName(name string) string { return name[strings.LastIndexByte(name, ':')+1:] }

// search returns the declarations of a name, and whether any header has the word at all.
func (l library) search(name string) (declared []driver.Location, mentioned bool) {
	word := literal(lastName(name))
	declaration := regexp.MustCompile(`^\s*#\s*define\s+` + word + `\b|^(?:class|struct|union|enum(?: class)?) (?:[A-Z_0-9]+ |__\w+(?:\(\w*\))? )*` + word + `\s*(?:[:{]|final|$)|` +
		`^using ` + word + ` =|^typedef\b.*\b` + word + `;|^\} *` + word + `;|^(?:[\w:<>,*&()"]+ +)+[*&]*` + word + ` ?\(`)
	// A name in a namespace is declared in a file that opens it. torch's three are one.
	scope := lastName(strings.TrimSuffix(name, "::"+lastName(name)))
	if !strings.Contains(name, "::") || slices.Contains([]string{"at", "c10", "torch"}, scope) {
		scope = ""
	}
	opens, isWord := regexp.MustCompile(`namespace [\w:]*\b`+literal(scope)+`\b`), regexp.MustCompile(`\b`+word+`\b`)
	lines, has := make([]int, len(l.headers)), make([]bool, len(l.headers))
	files.InParallel(len(l.headers), func(from, to int) {
		for i := from; i < to; i++ {
			content := text(l.headers[i])
			if !strings.Contains(content, lastName(name)) {
				continue
			}
			all := strings.Split(content, "\n")
			for n, line := range all {
				if strings.Contains(line, lastName(name)) && isWord.MatchString(line) {
					if n > 0 && strings.HasPrefix(line, lastName(name)) {
						// A function's type may have a line of its own.
						line = strings.TrimSpace(all[n-1]) + " " + line
					}
					if has[i] = true; declaration.MatchString(line) && (scope == "" || opens.MatchString(content)) {
						lines[i] = n + 1
						break
					}
				}
			}
		}
	})
	for i, line := range lines {
		if line > 0 {
			declared = append(declared, driver.Location{File: l.headers[i], Line: line})
		}
	}
	return declared, slices.Contains(has, true)
}

// wrongArguments quotes the declaration that a call does not fit, if that is an installed one.
func (q *inquiry) wrongArguments(fact driver.Fact) []finding {
	for _, lib := range q.librariesFor(fact.Name) {
		declared, _ := lib.search(fact.Name)
		for _, at := range declared {
			if !q.read(at.File) || isOwn(q.step, at.File) {
				continue
			}
			rest := strings.Join(firstFew(strings.Split(text(at.File), "\n")[at.Line-1:], maxDeclarationLines), " ")
			if call := submatch(`\b(`+literal(fact.Name)+` ?\((?:[^()]|\([^()]*\))*\))`, rest); call != "" {
				return found(fact.Kind, fmt.Sprintf("%s declares %s, and the code passes other arguments", cmp.Or(lib.title, at.File), strings.Join(strings.Fields(call), " ")),
					"make the call fit that; if the code is for another version, use that one, or a release of the project for this one").only()
			}
		}
	}
	return nil
}

const maxDeclarationLines = 20

func (q *inquiry) unknownMember(fact driver.Fact) []finding {
	owner := submatch(`([\w:]+)$`, fact.Other)
	if findings := q.underLimitedAPI(owner); findings != nil && hasAnyPrefix(owner, "Py", "_typeobject") {
		return findings
	}
	if r := replacementOf("member", owner+"."+fact.Name); r != nil {
		return r.finding(cmp.Or(fact.Name, owner)).only()
	}
	if t := q.torch(); t != nil && t.used && fact.Name != "" && hasAnyPrefix(owner, "at::", "c10::", "torch::") && !strings.Contains(q.First.Message, "did you mean") {
		return found("other-version", fmt.Sprintf("in %s, %s has no %s", t, owner, fact.Name),
			"unless the name is misspelt, the code is for another version: install the one that the project asks for, or a release of the project for this one").only()
	}
	return nil
}

// underLimitedAPI explains a name of Python's that its stable interface leaves out.
func (q *inquiry) underLimitedAPI(name string) []finding {
	for _, option := range q.optionsOf(driver.Define) {
		if strings.HasPrefix(option.Value, "Py_LIMITED_API") {
			from := q.originOf(option, `py_limited_api`)
			f := q.removing("limited-api", name+" is not in Python's limited API, which Py_LIMITED_API asks for"+from.String(), option)
			f.Remedy = "build without Py_LIMITED_API and py_limited_api, or keep to that API"
			return f.only()
		}
	}
	return nil
}

// outdatedSource matches the failing lines with code that is known to have stopped compiling.
func (q *inquiry) outdatedSource() []finding {
	fact := q.First.Fact
	lines := strings.Join(slices.Concat(q.First.Excerpt, []string{q.OwnLine}), "\n")
	for _, r := range known().Replaced {
		if fact.Kind == driver.TypeMismatch && has(r.Has, "type", submatch(`([\w:]+)\W*$`, fact.Name)) ||
			fact.Kind != driver.MissingHeader && slices.ContainsFunc(r.Lines, func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(lines) }) {
			return r.finding("").only()
		}
	}
	if strings.Contains(lines, "<<<") && !q.usesNVCC() && len(q.options) > 0 && filepath.Ext(q.source()) != ".cu" {
		return replacementOf("device", "<<<").finding("<<<").only()
	}
	for _, option := range q.optionsOf(driver.Define) {
		if name, ok := strings.CutPrefix(option.Value, "TORCH_EXTENSION_NAME="); ok && strings.ContainsAny(name, "-. ") && q.First.Location.Line == 0 {
			return found("extension-name", fmt.Sprintf("the extension's name, %s, becomes a name in C++, which cannot hold that punctuation", name),
				"name the extension "+regexp.MustCompile(`\W`).ReplaceAllString(name, "_")).only()
		}
	}
	return nil
}

// staleGenerated explains an error about Python's interface, in code that a generator
// or a binding library wrote for an older Python.
func (q *inquiry) staleGenerated() []finding {
	path, fact := q.abs(q.First.Location.File), q.First.Fact
	about := regexp.MustCompile(`\b_?Py[A-Z_]|\b_(?:frame|ts|longobject|typeobject|PyArray_Descr)\b`).MatchString(q.First.Message)
	if fact.Kind == driver.MissingHeader {
		r := replacementOf("header", fact.Name)
		about = r != nil && r.Name == "removed-python-header"
	}
	if !about || q.First.Location.Line == 0 || len(q.underLimitedAPI("")) > 0 {
		return nil
	}
	_, version, _ := q.pythonInclude()
	python := strings.TrimSpace("Python " + version)
	content := text(path)
	if generator := submatch(`(?i)generated by ((?:Cython|SWIG)(?: [\d.]+\d)?)`, content[:min(len(content), 400)]); generator != "" && !strings.Contains(q.First.Message, "__pyx_v_") {
		tool, _, _ := strings.Cut(generator, " ")
		return found("stale-generated-code", fmt.Sprintf("%s was generated by %s, which is too old for %s or its NumPy", q.short(path), generator, python),
			fmt.Sprintf("delete it and generate it again with a current %s (pip install -U %s), or use a newer release of the project, or an older Python", tool, strings.ToLower(tool))).only()
	}
	if before, _, ok := strings.Cut(filepath.ToSlash(path), "include/pybind11/"); ok && (fact.Kind == driver.UnknownMember || fact.Kind == driver.UnknownName) {
		return found("old-pybind11", fmt.Sprintf("the pybind11 in %s is too old for %s", q.short(filepath.Clean(before)), python),
			"update that copy of pybind11, or use an older Python").only()
	}
	return nil
}
