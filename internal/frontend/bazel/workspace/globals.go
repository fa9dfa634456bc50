package workspace

import (
	"maps"
	"strings"

	"go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// ruleNames are the rules that need no load. Calling one only declares a target;
// whether it can be built is decided when it is wanted.
const ruleNames = `alias cc_binary cc_import cc_library cc_proto_library cc_test config_setting
	constraint_setting constraint_value cuda_library filegroup genrule package_group platform
	proto_library py_extension sh_binary test_suite toolchain toolchain_type

	android_binary android_library cc_shared_library cc_static_library cc_toolchain cc_toolchain_suite
	environment genquery java_binary java_import java_library java_lite_proto_library java_plugin
	java_proto_library java_test label_flag label_setting objc_import objc_library py_binary py_library
	py_runtime py_test sh_library sh_test`

// builtinRuleNames are the rules that only built-in repositories define.
const builtinRuleNames = `bool_flag config_setting_group copy_file expand_template installed_library
	int_flag string_flag write_file`

// definingNames serve to define rules. A .bzl file that uses them still loads.
const definingNames = `CcInfo CcToolchainConfigInfo DebugPackageInfo DefaultInfo InstrumentedFilesInfo JavaInfo
	OutputGroupInfo ProtoInfo PyInfo PyRuntimeInfo RunEnvironmentInfo analysis_test_transition apple_common
	attr cc_common config config_common configuration_field coverage_common exec_group java_common
	platform_common proto proto_common testing`

// definingFunctions are the definingNames that messages show as calls.
const definingFunctions = `aspect depset macro module_extension provider repository_rule rule subrule tag_class transition`

func (w *Workspace) defineGlobals() {
	common := starlark.StringDict{
		factorName: starlark.NewBuiltin(factorName, newFactor),
		markName:   statementMark{starlark.None, w.guard},
		"range":    starlark.NewBuiltin("range", limitedRange),
		"select":   starlark.NewBuiltin("select", newSelect),
		"struct":   starlark.NewBuiltin("struct", starlarkstruct.Make),
		"json":     json.Module,
		"depset":   w.unsupported("depset()"),
	}
	native := w.packageFunctions()
	for name := range strings.FieldsSeq(ruleNames) {
		native[name] = ruleFunction(name)
	}
	declarers := w.declarers()
	w.globals[buildFile] = merge(common, native)
	w.globals[workspaceFile] = merge(common, declarers)

	native = merge(native, declarers)
	for name := range strings.FieldsSeq("bind register_execution_platforms") {
		native[name] = w.unsupported(name)
	}
	extension := merge(common, starlark.StringDict{
		"native":     &starlarkstruct.Module{Name: "native", Members: native},
		"visibility": starlark.NewBuiltin("visibility", ignore),
	})
	for name := range strings.FieldsSeq(definingNames) {
		extension[name] = w.unsupported(name)
	}
	for name := range strings.FieldsSeq(definingFunctions) {
		extension[name] = w.unsupported(name + "()")
	}
	w.globals[extensionFile] = extension

	w.natives = maps.Clone(native)
	for name := range strings.FieldsSeq(builtinRuleNames) {
		w.natives[name] = ruleFunction(name)
	}
}

// predeclared is the names that a file starts with.
func (w *Workspace) predeclared(s *scope) starlark.StringDict {
	if s.kind == buildFile {
		return w.globals[buildFile]
	}
	// Label reads its argument in the file that names it, not in the caller's.
	return merge(w.globals[s.kind], starlark.StringDict{"Label": w.labelFunction(s.file)})
}

func merge(a, b starlark.StringDict) starlark.StringDict {
	merged := maps.Clone(a)
	maps.Copy(merged, b)
	return merged
}

func ignore(*starlark.Thread, *starlark.Builtin, starlark.Tuple, []starlark.Tuple) (starlark.Value, error) {
	return starlark.None, nil
}
