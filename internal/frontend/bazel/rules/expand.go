package rules

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// maxExpansion bounds an attribute that names a long list of files many times.
const maxExpansion = 64 << 20

// expander replaces Make variables in one attribute of a rule.
type expander struct {
	*rule
	attribute string
	// sources are the attributes whose labels $(location) may name.
	sources []string
	// local gives the variables that only this kind of rule has.
	local func(name string) ([]string, bool)
}

// expand returns shell text. Paths are quoted unless the text has done so.
func (e expander) expand(text string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		if out.WriteString(before); !found || e.failure != nil {
			return out.String()
		}
		var name string
		switch {
		case out.Len() > maxExpansion:
			e.failf(e.attribute, "expands to more than the limit of %dM", maxExpansion>>20)
			return ""
		case rest == "":
			e.failf(e.attribute, "ends in $; write $$ for a dollar sign")
			continue
		case rest[0] == '$':
			out.WriteByte('$')
			text = rest[1:]
			continue
		case rest[0] == '(':
			if name, text, found = strings.Cut(rest[1:], ")"); !found {
				e.failf(e.attribute, "has $( without )")
			}
		default:
			name, text = rest[:1], rest[1:]
		}
		if words, ok := e.paths(name); ok {
			out.WriteString(joinWords(words, out.String()))
		} else {
			out.WriteString(e.variable(name))
		}
	}
}

func (e expander) paths(name string) ([]string, bool) {
	if e.local != nil {
		if words, ok := e.local(name); ok {
			return words, true
		}
	}
	if function, argument, ok := strings.Cut(name, " "); ok {
		return e.location(function, strings.TrimSpace(argument))
	}
	if _, defined := e.Defines[name]; !defined && (name == "CC" || name == "AR") {
		tool := e.tool(map[string]driver.Role{"CC": driver.CCompiler, "AR": driver.Archiver}[name])
		e.fail(e.attribute, tool.err)
		return []string{tool.Path}, true
	}
	return nil, false
}

// variables are the Make variables that are not paths of files or tools.
func (a *Analysis) variables() map[string]string {
	all := map[string]string{
		"BINDIR": a.binDir, "GENDIR": a.binDir, "COMPILATION_MODE": a.compilationMode(),
		"TARGET_CPU": a.platform().cpuOptions()[0], "C_COMPILER": a.platform().compiler, "CC_FLAGS": "", "STACK_FRAME_UNLIMITED": "",
	}
	maps.Copy(all, a.Defines)
	return all
}

func (e expander) variable(name string) string {
	value, ok := e.variables()[name]
	if !ok && len(name) > 1 && len(e.list("toolchains")) > 0 {
		e.unsupportedf(e.attribute, "not supported: $(%s), which would come from toolchains", name)
	} else if !ok {
		e.failf(e.attribute, "$(%s) is not defined; write $$ for a dollar sign that the shell should see", name)
	}
	return value
}

func (e expander) location(function, text string) ([]string, bool) {
	single := strings.TrimSuffix(function, "s")
	if single != "location" && single != "execpath" && single != "rootpath" {
		return nil, false
	}
	files, found := e.declaredFiles(text)
	if !found {
		e.failf(e.attribute, "$(%s %s) names a target that is not in %s", function, text, strings.Join(e.sources, ", "))
	} else if single == function && len(files) != 1 {
		e.failf(e.attribute, "$(%s %s) has %d files; use $(%[1]ss %[2]s)", function, text, len(files))
	}
	words := make([]string, len(files))
	for i, f := range files {
		switch words[i] = f.path; {
		case single == "rootpath" && f.label.Repo != "":
			words[i] = path.Join("..", f.label.Repo, f.label.Path())
		case single == "rootpath":
			words[i] = f.label.Path()
		case !strings.Contains(f.path, "/"):
			// Otherwise a script at the root would be looked for on PATH.
			words[i] = "./" + f.path
		}
	}
	slices.Sort(words)
	return words, true
}

func (e expander) declaredFiles(text string) ([]file, bool) {
	l, err := e.workspace.ParseLabel(text, e.label)
	e.fail(e.attribute, err)
	if l.SamePackage(e.label) && slices.Contains(e.rule.rule.Outputs, l.Name) {
		return []file{e.outputOf(l)}, true
	}
	for _, name := range e.sources {
		for _, t := range e.deps(name) {
			if t.label == l {
				return e.filesIn(name, t), true
			}
		}
	}
	return nil, false
}
