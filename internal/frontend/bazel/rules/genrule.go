package rules

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
	"github.com/saggar-build/saggar/toolchain"
)

func genrule(r *rule) {
	srcs := r.filesOf("srcs")
	r.declareOutputs("outs")
	s := step{inputs: paths(srcs), implicit: paths(r.filesOf("tools", "exec_tools")), outputs: paths(r.files), subject: r.text("message")}
	for _, tool := range slices.Concat(r.deps("tools"), r.deps("exec_tools")) {
		s.implicit = append(s.implicit, tool.resolved().runtime...)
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
	s.hermetic = !r.boolean("local", false) && isHermetic(r.list("tags"))
	r.script(s, r.scriptEnvironment(s.hermetic)+e.expand(r.text(name)))
}

func isHermetic(tags []string) bool {
	return !slices.ContainsFunc(tags, func(tag string) bool {
		return slices.Contains([]string{"local", "no-cache", "no-sandbox", "requires-network"}, tag)
	})
}

// scriptEnvironment is shell text that gives a script what the rc files ask for.
func (r *rule) scriptEnvironment(hermetic bool) string {
	env := r.setEnv
	strict := r.RC.IsOn("incompatible_strict_action_env") || r.RC.IsOn("experimental_strict_action_env")
	if strict && runtime.GOOS != "windows" && !slices.Contains(r.inheritedEnv, "PATH") {
		env = toolchain.Setenv([]string{"PATH=/bin:/usr/bin:/usr/local/bin"}, env...)
	}
	var text string
	if len(env) > 0 {
		text = shell.QuotePOSIX(append([]string{"export"}, env...)...) + "; "
	}
	if !hermetic && len(r.inheritedEnv) > 0 {
		// Only its command can make such a step run again, and that is no place for
		// values that may be secret.
		text += ": " + digest.Of([]byte(strings.Join(toolchain.Select(r.Env, r.inheritedEnv), "\x00"))).Short() + "; "
	}
	return text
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

// scriptFrame runs its first argument, which makes the files that the others name.
// They are removed first, since scripts often append. Afterwards each must exist,
// and is made executable as under Bazel, unless it is a link to another file.
const scriptFrame = `set -euo pipefail; rm -rf "${@:2}"; (eval "set --; $1"); find "${@:2}" -prune -type f -links 1 -exec chmod +x {} +`

// script adds a step that makes its outputs with bash.
func (r *rule) script(s step, text string) {
	if r.failure != nil {
		return
	}
	s.name, s.subject = r.kind, cmp.Or(s.subject, r.label.String())
	args := append([]string{text}, s.outputs...)
	recipe := graph.Recipe{Command: shell.Join(append([]string{"bash", "-c", scriptFrame, "bash"}, args...)), WithholdsNamed: true}
	if r.tooLong(recipe.Command) {
		recipe.ResponseFile = r.intermediate(digest.Of([]byte(s.outputs[0])).Short() + ".sh").path
		recipe.ResponseContent = "set -- " + shell.QuotePOSIX(args...) + "\n" + scriptFrame + "\n"
		recipe.Command = shell.Join([]string{"bash", recipe.ResponseFile})
	}
	r.run(s, func() graph.Recipe { return recipe })
}

// writeOutput is script for one file, which the text writes to its standard output.
func (r *rule) writeOutput(out file, text string, inputs ...file) {
	r.script(step{inputs: paths(inputs), outputs: []string{out.path}, hermetic: true}, "{ "+text+"; } > "+shell.QuotePOSIX(out.path))
}

// fileScript is writeOutput for the rules of bazel_skylib.
func (r *rule) fileScript(text string, inputs ...file) {
	if r.declareOutputs("out"); r.failure == nil {
		r.writeOutput(r.files[0], text, inputs...)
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
	r.fileScript(contentScript(strings.Join(r.list("content"), newline)))
}

func contentScript(content string) string { return shell.QuotePOSIX("printf", "%s", content) }

func expandTemplate(r *rule) {
	template := r.requiredFile("template")
	r.fileScript(templateScript(template, r.dict("substitutions")), template)
}

func templateScript(template file, substitutions workspace.Dict) string {
	// The dot keeps the template's last line ends from being trimmed.
	text := "text=$(cat < " + shell.QuotePOSIX(template.path) + "; echo .); text=${text%.}; "
	for _, entry := range substitutions {
		text += "old=" + shell.QuotePOSIX(entry.Key) + " new=" + shell.QuotePOSIX(entry.Value) + `; text=${text//"$old"/"$new"}; `
	}
	return text + `printf %s "$text"`
}
