package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/shell"
)

func genrule(r *rule) {
	srcs := r.filesOf("srcs")
	r.declareOutputs("outs")
	s := step{inputs: paths(srcs), implicit: paths(r.filesOf("tools", "exec_tools")), subject: r.text("message")}
	for _, tool := range slices.Concat(r.deps("tools"), r.deps("exec_tools")) {
		s.implicit = append(s.implicit, paths(tool.resolved().runtime)...)
	}
	name := "cmd"
	if r.text("cmd_bash") != "" {
		name = "cmd_bash"
	}
	if r.text(name) == "" {
		r.failf("cmd", "must be given")
	}
	e := expander{rule: r, attribute: name, sources: []string{"srcs", "tools", "exec_tools"}}
	e.local = func(variable string) ([]string, bool) { return genruleVariable(e, variable, srcs) }
	s.hermetic = !r.boolean("local", false) && !slices.ContainsFunc(r.list("tags"), func(tag string) bool {
		return slices.Contains([]string{"local", "no-cache", "no-sandbox", "requires-network"}, tag)
	})
	r.script(s, e.expand(r.text(name)), r.boolean("executable", false))
}

func genruleVariable(e expander, name string, srcs []file) ([]string, bool) {
	one := func(files []file, attribute string) []string {
		if len(files) != 1 {
			e.failf(e.attribute, "$%s needs one file in %s, not %d; use $(%s)", name, attribute, len(files), strings.ToUpper(attribute))
		}
		return paths(files)
	}
	switch {
	case name == "SRCS":
		return paths(srcs), true
	case name == "OUTS":
		return paths(e.files), true
	case name == "<":
		return one(srcs, "srcs"), true
	case name == "@":
		return one(e.files, "outs"), true
	case name == "@D" && len(e.files) == 1:
		return []string{path.Dir(e.files[0].path)}, true
	case name == "@D" || name == "RULEDIR":
		return []string{e.output("").path}, true
	}
	return nil, false
}

func (r *rule) declareOutputs(attribute string) {
	for _, name := range r.rule.Outputs {
		r.files = append(r.files, r.output(name))
	}
	if err, ok := r.rule.Attrs[attribute].(error); ok {
		r.fail(attribute, err)
	} else if len(r.files) == 0 {
		r.failf(attribute, "must name a file, without select")
	}
}

// script adds a step that makes the rule's files with bash. They are removed
// first, since scripts often append.
func (r *rule) script(s step, text string, executable bool) {
	s.name, s.subject, s.outputs = r.kind, cmp.Or(s.subject, r.label.String()), paths(r.files)
	outputs := shell.QuotePOSIX(s.outputs...)
	prologue := "set -euo pipefail; rm -rf " + outputs + "; "
	if executable {
		// In a trap, so that it also follows a script that ends with exit.
		prologue = "trap " + shell.QuotePOSIX("chmod -f +x "+outputs+" || :") + " EXIT; " + prologue
	}
	r.run(s, []string{"bash", "-c", prologue + text})
}

// fileScript is script for the rules of bazel_skylib that make one file, which
// the text writes to its standard output.
func (r *rule) fileScript(text string, inputs ...file) {
	if r.declareOutputs("out"); r.failure == nil {
		text = "{ " + text + "; } > " + shell.QuotePOSIX(r.files[0].path)
		r.script(step{inputs: paths(inputs), hermetic: true}, text, r.boolean("is_executable", false))
	}
}

func (r *rule) requiredFile(name string) file {
	f, ok := r.fileOf(name)
	if !ok {
		r.failf(name, "must be given")
	}
	return f
}

func copyFile(r *rule) {
	source := r.requiredFile("src")
	r.fileScript("cat < "+shell.QuotePOSIX(source.path), source)
}

func writeFile(r *rule) {
	newline := "\n"
	if r.text("newline") == "windows" {
		newline = "\r\n"
	}
	r.fileScript(shell.QuotePOSIX("printf", "%s", strings.Join(r.list("content"), newline)))
}

func expandTemplate(r *rule) {
	template := r.requiredFile("template")
	// The dot keeps the template's last line ends from being trimmed.
	text := "text=$(cat < " + shell.QuotePOSIX(template.path) + "; echo .); text=${text%.}; "
	for _, entry := range r.dict("substitutions") {
		text += "old=" + shell.QuotePOSIX(entry.Key) + " new=" + shell.QuotePOSIX(entry.Value) + `; text=${text//"$old"/"$new"}; `
	}
	r.fileScript(text+`printf %s "$text"`, template)
}
