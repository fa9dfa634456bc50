package rules

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/typo"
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
		additional_compiler_inputs additional_linker_inputs `
	headerAttributes  = `hdrs textual_hdrs strip_include_prefix include_prefix `
	libraryAttributes = compileAttributes + headerAttributes + `alwayslink implementation_deps `
	programAttributes = compileAttributes + `linkshared args env output_licenses stamp `
	testAttributes    = `env_inherit flaky local shard_count size timeout `
	flagAttributes    = `build_setting_default values scope`
)

func kinds() map[string]kind {
	define := func(analyze func(*rule), attributes string) kind {
		return kind{analyze, strings.Fields(commonAttributes + attributes)}
	}
	return map[string]kind{
		"alias":      define(alias, "actual"),
		"filegroup":  define(filegroup, "srcs"),
		"sh_binary":  define(filegroup, "srcs args env"),
		"test_suite": define(testSuite, "tests"),

		"package_group":  define(nothing, "packages includes"),
		"platform":       define(nothing, "constraint_values flags parents remote_execution_properties"),
		"toolchain":      define(nothing, "target_settings toolchain toolchain_type"),
		"toolchain_type": define(nothing, ""),

		"config_setting":       define(configSetting, "values define_values constraint_values flag_values"),
		"config_setting_group": define(configSettingGroup, "match_any match_all"),
		"constraint_setting":   define(nothing, "default_constraint_value"),
		"constraint_value":     define(constraintValue, "constraint_setting"),
		"bool_flag":            define(flag, flagAttributes),
		"int_flag":             define(flag, flagAttributes),
		"string_flag":          define(flag, flagAttributes),

		"cc_library":   define(ccLibrary, libraryAttributes),
		"cuda_library": define(cudaLibrary, libraryAttributes+"architectures rdc host_copts"),
		"cc_binary":    define(ccBinary, programAttributes),
		"cc_test":      define(ccBinary, programAttributes+testAttributes),
		"py_extension": define(pyExtension, compileAttributes+"module_name"),
		"cc_import": define(ccImport, headerAttributes+`deps defines includes linkopts alwayslink
			static_library pic_static_library shared_library interface_library system_provided`),
		"installed_library": define(installedLibrary, "library deps"),

		"proto_library":    define(protoRule, "srcs deps exports strip_import_prefix import_prefix"),
		"cc_proto_library": define(ccProtoLibrary, "deps"),

		"genrule":         define(genrule, "srcs outs tools exec_tools cmd cmd_bash cmd_bat cmd_ps executable local message output_licenses output_to_bindir stamp"),
		"copy_file":       define(copyFile, "src out is_executable allow_symlink"),
		"write_file":      define(writeFile, "out content newline is_executable"),
		"expand_template": define(expandTemplate, "template substitutions out is_executable"),
	}
}

// ErrIncompatible means that target_compatible_with rules a target out.
var ErrIncompatible = errors.New("not compatible with this platform")

func (r *rule) analyze() {
	k, ok := r.kinds[r.kind]
	switch {
	case r.rule.Unsupported != nil:
		r.fail("", r.rule.Unsupported)
	case !ok:
		r.fail("", fmt.Errorf("not supported: the %s rule", r.kind))
	default:
		r.checkAttributes(k.attributes)
		for _, constraint := range r.deps("target_compatible_with") {
			if !r.conditionOf("target_compatible_with", constraint).matches {
				r.fail("", fmt.Errorf("%w: it needs %s", ErrIncompatible, constraint.label))
			}
		}
	}
	if r.failure == nil {
		r.needAtRunTime(r.filesOf("data"))
		r.inheritRuntime(r.deps("data"))
		k.analyze(r)
	}
}

func (r *rule) checkAttributes(accepted []string) {
	for _, name := range slices.Sorted(maps.Keys(r.rule.Attrs)) {
		if slices.Contains(accepted, name) {
			continue
		}
		if nearest := typo.Nearest(name, accepted); nearest != "" {
			r.failf("", "there is no attribute %q; did you mean %q?", name, nearest)
		}
		r.failf("", "the attribute %q is unknown or not supported", name)
	}
}

func nothing(*rule) {}

func alias(r *rule) {
	if r.actual = r.dep("actual"); r.actual == nil {
		r.failf("actual", "must be given")
	}
}

func filegroup(r *rule) {
	r.members = r.deps("srcs")
	r.inheritRuntime(r.members)
}

func testSuite(r *rule) {
	r.needAtRunTime(r.filesOf("tests"))
	r.inheritRuntime(r.deps("tests"))
}
