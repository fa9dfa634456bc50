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
	constraint_setting constraint_value cuda_binary cuda_library cuda_objects cuda_test filegroup genrule
	package_group platform proto_library py_extension sh_binary test_suite toolchain toolchain_type

	aar_import action_listener android_binary android_device android_instrumentation_test android_library
	android_local_test android_sdk available_xcodes cc_libc_top cc_shared_library cc_static_library cc_toolchain
	cc_toolchain_alias cc_toolchain_suite config_feature_flag environment environment_group extra_action
	fdo_prefetch_hints fdo_profile genquery j2objc_library java_binary java_import java_library
	java_lite_proto_library java_package_configuration java_plugin java_proto_library java_runtime java_test
	java_toolchain label_flag label_setting memprof_profile objc_import objc_library propeller_optimize
	proto_lang_toolchain py_binary py_library py_runtime py_test sh_library sh_test starlark_doc_extract
	xcode_config xcode_config_alias xcode_version`

// builtinRuleNames are the rules that only built-in repositories define.
const builtinRuleNames = `bool_flag config_setting_group copy_file expand_template installed_library
	int_flag string_flag write_file`

// definingNames serve to define rules, and are not supported. A .bzl file that uses them still loads.
const definingNames = `Actions AnalysisFailureInfo AnalysisTestResultInfo CcInfo CcSharedLibraryHintInfo
	CcSharedLibraryInfo CcToolchainConfigInfo DebugPackageInfo InstrumentedFilesInfo JavaInfo JavaPluginInfo
	PackageSpecificationInfo ProtoInfo PyInfo PyRuntimeInfo RunEnvironmentInfo analysis_test_transition
	android_common apple_common cc_common config config_common configuration_field coverage_common exec_group
	java_common platform_common proto proto_common proto_common_do_not_use testing`

// definingFunctions are the definingNames that messages show as calls.
const definingFunctions = `aspect macro module_extension repository_rule subrule tag_class transition`

func (w *Workspace) defineGlobals() {
	common := starlark.StringDict{
		factorName: starlark.NewBuiltin(factorName, newFactor),
		markName:   statementMark{starlark.None, w.guard},
		"range":    starlark.NewBuiltin("range", limitedRange),
		"select":   starlark.NewBuiltin("select", newSelect),
		"struct":   starlark.NewBuiltin("struct", starlarkstruct.Make),
		"json":     json.Module,
		"depset":   w.defining("depset", w.newDepset),
	}
	native := w.packageFunctions()
	for name := range strings.FieldsSeq(ruleNames) {
		native[name] = ruleFunction(name, nil)
	}
	native["subpackages"] = w.unsupported("subpackages()")
	declarers := w.declarers()
	w.globals[buildFile] = merge(common, native)
	w.globals[workspaceFile] = merge(common, declarers)

	native = merge(native, declarers)
	for name := range strings.FieldsSeq("bazel_version bind register_execution_platforms") {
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
	w.globals[extensionFile] = merge(extension, w.definers())

	w.natives = merge(native, starlark.StringDict{"BuildSettingInfo": buildSettingInfo})
	for name := range strings.FieldsSeq(builtinRuleNames) {
		w.natives[name] = ruleFunction(name, nil)
	}
}

// predeclared is the names that a file starts with.
func (w *Workspace) predeclared(s *scope) starlark.StringDict {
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
