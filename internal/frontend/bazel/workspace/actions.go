package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
)

// Action makes files. It runs Args if it has any. Otherwise its one output is its
// one input with the Substitutions made, or if it has no input, Content.
type Action struct {
	Inputs, Outputs []File

	Args []string
	Env  Dict
	// Requirements are the keys of execution_requirements.
	Requirements []string

	Substitutions Dict
	Content       string
}

func (run *implementation) actions() *object {
	fields := starlark.StringDict{"args": function("args", run.newArguments), "declare_file": function("declare_file", run.declareFile)}
	for name, describe := range map[string]func(unpacker) (Action, error){
		"write":           describeWrite,
		"expand_template": describeTemplate,
		"run":             func(unpack unpacker) (Action, error) { return describeCommand("executable", unpack) },
		"run_shell":       func(unpack unpacker) (Action, error) { return describeCommand("command", unpack) },
	} {
		fields[name] = function(name, func(_ *starlark.Thread, unpack unpacker) (starlark.Value, error) {
			action, err := describe(unpack)
			if err == nil {
				err = run.add(action)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			return starlark.None, nil
		})
	}
	return run.object("ctx.actions", fields)
}

func (run *implementation) declareFile(_ *starlark.Thread, unpack unpacker) (starlark.Value, error) {
	var name string
	var sibling fileValue
	if err := cmp.Or(unpack("filename", &name, "sibling??", &sibling), taint(name)); err != nil {
		return nil, err
	}
	if sibling.Path != "" && !sibling.Label.SamePackage(run.target.Label) {
		return nil, notSupported("declare_file beside a file of another package")
	}
	name = path.Join(path.Dir(sibling.Label.Name), name)
	if err := label.CheckName(name); err != nil {
		return nil, fmt.Errorf("declare_file: invalid name %q: %w", name, err)
	}
	return run.fileValues([]File{run.declare(name)})[0], nil
}

func (run *implementation) add(action Action) error {
	if len(action.Outputs) == 0 {
		return errors.New("an action needs an output")
	}
	for _, output := range action.Outputs {
		if made, declared := run.made[output]; made || !declared {
			return fmt.Errorf("%s is not an output of this rule, or another action makes it", output.Path)
		}
		run.made[output] = true
	}
	run.Actions = append(run.Actions, action)
	return nil
}

// Every output is made executable, as under Bazel, so is_executable is not read.

func describeWrite(unpack unpacker) (Action, error) {
	var output fileValue
	var content string
	var ignored starlark.Value
	err := unpack("output", &output, "content", &content, "is_executable?", &ignored, "mnemonic?", &ignored)
	return Action{Outputs: []File{output.File}, Content: content}, cmp.Or(err, taint(content))
}

func describeTemplate(unpack unpacker) (Action, error) {
	var template, output fileValue
	var ignored starlark.Value
	given := new(starlark.Dict)
	err := unpack("template", &template, "output", &output, "substitutions?", &given, "is_executable?", &ignored)
	substitutions, dictErr := stringDict(given)
	return Action{Inputs: []File{template.File}, Outputs: []File{output.File}, Substitutions: substitutions}, cmp.Or(err, dictErr)
}

// describeCommand serves run and run_shell, which differ in one parameter.
func describeCommand(parameter string, unpack unpacker) (a Action, err error) {
	var program, outputs, inputs, tools, given, ignored starlark.Value
	env, requirements := new(starlark.Dict), new(starlark.Dict)
	if err := unpack("outputs", &outputs, parameter, &program, "inputs?", &inputs, "tools?", &tools, "arguments?", &given,
		"env??", &env, "execution_requirements??", &requirements, "mnemonic?", &ignored, "progress_message?", &ignored,
		"use_default_shell_env?", &ignored, "resource_set?", &ignored, "toolchain?", &ignored, "exec_group?", &ignored); err != nil {
		return a, err
	}
	var errs [6]error
	var toolFiles []File
	a.Outputs, errs[0] = filesIn(outputs)
	a.Inputs, errs[1] = filesIn(inputs)
	toolFiles, errs[2] = filesIn(tools)
	a.Inputs = append(a.Inputs, toolFiles...)
	a.Env, errs[3] = stringDict(env)
	for _, key := range requirements.Keys() {
		name, _ := starlark.AsString(key)
		a.Requirements = append(a.Requirements, name)
	}
	var text string
	if tool, ok := program.(fileValue); ok {
		a.Inputs, a.Args = append(a.Inputs, tool.File), []string{tool.Path}
		if !strings.Contains(tool.Path, "/") {
			// Otherwise a script at the root would be looked for on PATH.
			a.Args[0] = "./" + tool.Path
		}
	} else if text, errs[4] = convertString(program); parameter == "command" {
		a.Args = []string{"bash", "-c", text, ""}
	} else {
		a.Args = []string{text}
	}
	var items []starlark.Value
	items, errs[5] = elements(given)
	for _, item := range items {
		if args, ok := item.(*arguments); ok {
			a.Args = append(a.Args, args.words...)
		} else if text, err = convertString(item); err != nil {
			return a, fmt.Errorf("arguments: %w", err)
		} else {
			a.Args = append(a.Args, text)
		}
	}
	return a, cmp.Or(errs[:]...)
}

// arguments is what ctx.actions.args returns.
type arguments struct {
	*object
	words []string
}

func (w *Workspace) newArguments(_ *starlark.Thread, unpack unpacker) (starlark.Value, error) {
	a := &arguments{object: w.object("Args", starlark.StringDict{})}
	for name, method := range map[string]func(*starlark.Thread, unpacker) ([]string, error){"add": oneWord, "add_all": allWords, "add_joined": joinedWords} {
		a.fields[name] = function(name, func(thread *starlark.Thread, unpack unpacker) (starlark.Value, error) {
			words, err := method(thread, unpack)
			a.words = append(a.words, words...)
			return a, cmp.Or(err, taint(strings.Join(words, "")))
		})
	}
	return a, unpack()
}

func oneWord(_ *starlark.Thread, unpack unpacker) ([]string, error) {
	var first, second starlark.Value
	format := "%s"
	if err := unpack("arg_name_or_value", &first, "value?", &second, "format??", &format); err != nil {
		return nil, err
	}
	name, value := optionalName(first, second)
	return append(name, formatted(format, word(value))), nil
}

// wordList is the parameters that add_all and add_joined share.
type wordList struct {
	first, second       starlark.Value
	mapEach             starlark.Callable
	formatEach          string
	omitIfEmpty, unique bool
}

// read returns the option's name, if it has one, and the words of its values. It
// reports whether anything is to be added.
func (l *wordList) read(thread *starlark.Thread, unpack unpacker, more ...any) (name, words []string, wanted bool, err error) {
	var ignored starlark.Value
	l.formatEach, l.omitIfEmpty = "%s", true
	if err := unpack(append([]any{"arg_name_or_values", &l.first, "values?", &l.second, "map_each??", &l.mapEach, "format_each??", &l.formatEach,
		"omit_if_empty?", &l.omitIfEmpty, "uniquify?", &l.unique, "allow_closure?", &ignored}, more...)...); err != nil {
		return nil, nil, false, err
	}
	name, values := optionalName(l.first, l.second)
	items, err := elements(values)
	for _, item := range items {
		mapped := []starlark.Value{item}
		if l.mapEach != nil {
			if mapped[0], err = starlark.Call(thread, l.mapEach, starlark.Tuple{item}, nil); err != nil {
				return nil, nil, false, err
			}
			if list, err := elements(mapped[0]); err == nil {
				mapped = list
			}
		}
		for _, value := range mapped {
			if text := formatted(l.formatEach, word(value)); !l.unique || !slices.Contains(words, text) {
				words = append(words, text)
			}
		}
	}
	return name, words, err == nil && (len(words) > 0 || !l.omitIfEmpty), err
}

func allWords(thread *starlark.Thread, unpack unpacker) ([]string, error) {
	var before, last starlark.Value
	all, words, wanted, err := new(wordList).read(thread, unpack, "before_each??", &before, "terminate_with??", &last)
	if !wanted {
		return nil, err
	}
	for _, text := range words {
		if before != nil {
			all = append(all, word(before))
		}
		all = append(all, text)
	}
	if last != nil {
		all = append(all, word(last))
	}
	return all, nil
}

func joinedWords(thread *starlark.Thread, unpack unpacker) ([]string, error) {
	separator, format := "", "%s"
	name, words, wanted, err := new(wordList).read(thread, unpack, "join_with?", &separator, "format_joined??", &format)
	if !wanted {
		return nil, err
	}
	return append(name, formatted(format, strings.Join(words, separator))), nil
}

// optionalName reads the two arguments of a method whose first may be an option's name.
func optionalName(first, second starlark.Value) (name []string, value starlark.Value) {
	if second == nil {
		return nil, first
	}
	return []string{word(first)}, second
}

func word(v starlark.Value) string {
	switch v := v.(type) {
	case starlark.String:
		return string(v)
	case fileValue:
		return v.Path
	case labelValue:
		return v.label.String()
	case starlark.Int, *unsupported:
		return v.String()
	}
	// Bazel writes the others as Java does.
	return markStart + "a " + v.Type() + " among an action's arguments" + markEnd
}

func formatted(format, text string) string {
	return strings.NewReplacer("%%", "%", "%s", text).Replace(format)
}
