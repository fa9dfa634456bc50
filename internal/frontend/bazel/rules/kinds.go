package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/typo"
	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
)

// kind is a rule that Saggar supports.
type kind struct {
	analyze func(*rule)
	// attributes are all that it accepts, with or without effect.
	attributes []string
}

const (
	commonAttributes = `name visibility data target_compatible_with applicable_licenses aspect_hints
		compatible_with deprecation distribs exec_compatible_with exec_properties features licenses
		package_metadata restricted_to tags testonly toolchains `
	compileAttributes = `srcs deps copts conlyopts cxxopts defines local_defines includes linkopts linkstatic
		additional_compiler_inputs additional_linker_inputs hdrs_check win_def_file `
	headerAttributes  = `hdrs textual_hdrs strip_include_prefix include_prefix `
	libraryAttributes = compileAttributes + headerAttributes + `alwayslink implementation_deps `
	programAttributes = compileAttributes + `linkshared args env output_licenses stamp `
	testAttributes    = `env_inherit flaky local shard_count size timeout `
	cudaAttributes    = `architectures archs rdc host_copts host_defines host_linkopts host_local_defines `
	flagAttributes    = `build_setting_default values scope`
)

// unsupportedAttributes are Bazel's, and so no misspellings.
var unsupportedAttributes = strings.Fields(`dynamic_deps link_extra_lib linkstamp malloc module_interfaces nocopts objects
	output_group ptxasopts reexport_deps`)

func newKind(analyze func(*rule), attributes string) kind {
	return kind{analyze, strings.Fields(commonAttributes + attributes)}
}

func kinds() map[string]kind {
	return map[string]kind{
		"alias":      newKind(alias, "actual"),
		"filegroup":  newKind(filegroup, "srcs"),
		"sh_binary":  newKind(filegroup, "srcs args env"),
		"test_suite": newKind(testSuite, "tests"),

		"package_group":  newKind(nothing, "packages includes"),
		"platform":       newKind(nothing, "constraint_values flags parents remote_execution_properties"),
		"toolchain":      newKind(nothing, "target_settings toolchain toolchain_type"),
		"toolchain_type": newKind(nothing, ""),

		"config_setting":       newKind(configSetting, "values define_values constraint_values flag_values"),
		"config_setting_group": newKind(configSettingGroup, "match_any match_all"),
		"constraint_setting":   newKind(nothing, "default_constraint_value"),
		"constraint_value":     newKind(constraintValue, "constraint_setting"),
		"bool_flag":            newKind(flag, flagAttributes),
		"int_flag":             newKind(flag, flagAttributes),
		"string_flag":          newKind(flag, flagAttributes),

		"cc_library":   newKind(ccLibrary, libraryAttributes),
		"cuda_library": newKind(cudaLibrary, libraryAttributes+cudaAttributes),
		"cuda_objects": newKind(cudaLibrary, libraryAttributes+cudaAttributes),
		"cuda_binary":  newKind(cudaBinary, programAttributes+cudaAttributes+"hdrs alwayslink"),
		"cuda_test":    newKind(cudaBinary, programAttributes+testAttributes+cudaAttributes+"hdrs alwayslink"),
		"cc_binary":    newKind(ccBinary, programAttributes),
		"cc_test":      newKind(ccBinary, programAttributes+testAttributes),
		"py_extension": newKind(pyExtension, compileAttributes+"module_name"),
		"cc_import": newKind(ccImport, headerAttributes+`deps defines includes linkopts alwayslink
			static_library pic_static_library shared_library interface_library system_provided`),
		"installed_library": newKind(installedLibrary, "library deps"),

		"proto_library":    newKind(protoRule, "srcs deps exports strip_import_prefix import_prefix"),
		"cc_proto_library": newKind(ccProtoLibrary, "deps"),

		"genrule":         newKind(genrule, "srcs outs tools exec_tools cmd cmd_bash cmd_bat cmd_ps executable local message output_licenses output_to_bindir stamp"),
		"copy_file":       newKind(copyFile, "src out is_executable allow_symlink"),
		"write_file":      newKind(writeFile, "out content newline is_executable"),
		"expand_template": newKind(expandTemplate, "template substitutions out is_executable"),
	}
}

// IncompatibleError means that target_compatible_with rules a target out.
type IncompatibleError struct{ constraint label.Label }

func (e *IncompatibleError) Error() string {
	return "not compatible with this platform: it needs " + e.constraint.String()
}

func (r *rule) analyze() {
	k, ok := r.kinds[r.kind]
	if r.rule.Definition != nil {
		k, ok = definedKind(r.rule.Definition), true
	}
	switch {
	case r.rule.Unsupported != nil:
		r.fail("", r.rule.Unsupported)
	case !ok:
		r.unsupportedf("", "not supported: the %s rule", r.kind)
	default:
		r.checkAttributes(k.attributes)
		for _, constraint := range r.deps("target_compatible_with") {
			if !r.conditionOf("target_compatible_with", constraint).matches {
				r.fail("", &IncompatibleError{constraint.label})
			}
		}
	}
	if r.rule.Definition == nil {
		r.needAtRunTime(r.filesOf("data"))
		r.inheritRuntime(r.deps("data"))
	}
	if r.failure == nil {
		k.analyze(r)
	}
}

func (r *rule) checkAttributes(accepted []string) {
	for _, name := range slices.Sorted(maps.Keys(r.rule.Attrs)) {
		if slices.Contains(accepted, name) {
			continue
		}
		if nearest := typo.Nearest(name, accepted); nearest != "" && !slices.Contains(unsupportedAttributes, name) {
			r.failf("", "there is no attribute %q; did you mean %q?", name, nearest)
		}
		r.unsupportedf("", "the attribute %q is unknown or not supported", name)
	}
}

func nothing(*rule) {}

func alias(r *rule) {
	if r.actual = r.dep("actual"); r.actual == nil {
		r.failf("actual", "must be given")
		return
	}
	r.resolved().aliases = append(r.resolved().aliases, r.label.String())
}

func filegroup(r *rule) {
	r.members = r.deps("srcs")
	r.inheritRuntime(r.members)
}

func testSuite(r *rule) {
	r.needAtRunTime(r.filesOf("tests"))
	r.inheritRuntime(r.deps("tests"))
}
