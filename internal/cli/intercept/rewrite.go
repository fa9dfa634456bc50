package intercept

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/toolchain"
)

// rewrite puts the program self before each compiler that a shell's code starts, and
// before each other shell script. Nothing else changes, not even a line's number.
// Code in which a name may be more than a program's is left as it is.
func rewrite(self, shellProgram, code string, env []string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil || strings.Contains(self, "\n") {
		return code
	}
	type insertion struct {
		at         int
		name       string
		subcommand []string
	}
	var insertions []insertion
	intercept := []string{"intercept"}
	if filepath.Base(shellProgram) == "bash" {
		intercept = append(intercept, "--from", shellProgram)
	}
	functions, understood := map[string]bool{}, true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			// What runs here is asked a question.
			return false
		case *syntax.FuncDecl:
			functions[node.Name.Value] = true
		case *syntax.CallExpr:
			words := make([]string, len(node.Args))
			for i, word := range node.Args {
				words[i] = programOf(word.Parts)
			}
			if len(words) == 0 {
				break
			}
			// Saggar may not start under a limit, and would not pass on that a signal is ignored.
			limits := words[0] == "ulimit" || words[0] == "trap" && slices.Contains(words, "")
			understood = understood && !limits && !slices.Contains([]string{".", "source", "alias", "hash", "enable"}, words[0])
			if at := compilerAt(words); at >= 0 {
				insertions = append(insertions, insertion{int(node.Args[at].Pos().Offset()), words[0], []string{"cc"}})
			} else if startsScript(words) {
				insertions = append(insertions, insertion{int(node.Args[0].Pos().Offset()), words[0], intercept})
			}
		}
		return true
	})
	slices.SortFunc(insertions, func(a, b insertion) int { return cmp.Compare(b.at, a.at) })
	changed := code
	hasFunctions := len(functions) > 0 || slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "BASH_FUNC_") })
	for _, in := range insertions {
		if in.name == compilerVariable && hasFunctions {
			continue
		}
		if !understood || functions[in.name] || isFunction(in.name, env) || in.at > 0 && !strings.Contains(" \t\n;&|()", code[in.at-1:in.at]) {
			return code
		}
		changed = changed[:in.at] + shell.QuotePOSIX(append([]string{self}, in.subcommand...)...) + " " + changed[in.at:]
	}
	return changed
}

// startsScript leaves out libtool and the other large scripts of autotools, which
// have no suffix.
func startsScript(words []string) bool {
	isScript := func(word string) bool { return strings.HasSuffix(word, ".sh") }
	if isShell(words[0]) {
		return slices.ContainsFunc(words[1:], func(word string) bool { return isScript(word) || word == "-c" })
	}
	return isScript(words[0]) || len(words) > 3 && words[2] == "cmake_link_script"
}

// compilerVariable is programOf's text for $CC and its kin, which may also name a function.
const compilerVariable = "?/cc"

// programOf returns a word's text, with "?" for what only the shell can know. A
// variable that is named for a compiler stands for one. If it holds something else,
// `saggar cc` runs that as it is.
func programOf(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(programOf(part.Parts))
		case *syntax.ParamExp:
			if len(parts) == 1 && part.Param != nil && slices.Contains([]string{"CC", "CXX", "NVCC"}, strings.ToUpper(part.Param.Value)) {
				return compilerVariable
			}
			text.WriteString("?")
		default:
			text.WriteString("?")
		}
	}
	return text.String()
}

// isFunction reports whether bash takes a function of that name from its environment.
func isFunction(name string, env []string) bool {
	_, exported := toolchain.LookupEnv(env, "BASH_FUNC_"+name+"%%")
	return exported
}
