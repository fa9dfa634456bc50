package bazelrc

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// repeatable and single are the options that are honoured and take a value.
var (
	repeatable = strings.Fields(`action_env client_env config conlyopt copt cxxopt define deleted_packages features flag_alias
		host_action_env host_conlyopt host_copt host_cxxopt host_features host_linkopt host_per_file_copt linkopt
		override_module override_repository per_file_copt protocopt repo_env`)
	single = strings.Fields(`build_tag_filters compilation_mode compiler cpu dynamic_mode host_compilation_mode host_compiler host_cpu`)
)

// switches are the options that are honoured and take none.
var switches = strings.Fields(`check_visibility enable_bzlmod enable_platform_specific_config enable_workspace
	experimental_strict_action_env incompatible_strict_action_env`)

var modes = []string{"fastbuild", "opt", "dbg"}

// choices are all that some options may be. Those that are not honoured pass
// with a value that leaves the build as it is.
var choices = map[string][]string{
	"compilation_mode":      modes,
	"host_compilation_mode": modes,
	"dynamic_mode":          {"default", "off", "fully"},

	"collect_code_coverage": {"false"},
	"crosstool_top":         {"@bazel_tools//tools/cpp:toolchain", "@local_config_cc//:toolchain"},
	"host_crosstool_top":    {"@bazel_tools//tools/cpp:toolchain", "@local_config_cc//:toolchain"},
	"platforms":             {"", "@local_config_platform//:host", "@platforms//host", "@platforms//host:host"},
	"host_platform":         {"", "@local_config_platform//:host", "@platforms//host", "@platforms//host:host"},
	"custom_malloc":         {""},
	"incompatible_remove_legacy_whole_archive": {"true"},
}

// defaults are Bazel's, for the options that BUILD files ask about.
var defaults = map[string]string{
	"android_cpu": "armeabi-v7a", "apple_platform_type": "macos", "check_visibility": "true", "collect_code_coverage": "false",
	"crosstool_top": "@bazel_tools//tools/cpp:toolchain", "custom_malloc": "", "dynamic_mode": "default", "fdo_instrument": "",
	"enable_workspace": "true", "fdo_optimize": "", "fission": "no", "force_pic": "false", "host_compilation_mode": "opt", "stamp": "false", "strip": "sometimes",
}

// harmless are patterns for the options that cannot change a program.
var harmless = strings.Fields(strings.Join([]string{
	// What Bazel prints and records.
	`announce* attempt_to_print_relative_paths auto_output_filter bes_* build_event_* build_metadata color curses execution_log_*
	explain generate_json_trace_profile invocation_id isatty legacy_important_outputs logging materialize_param_files memory_profile
	output_filter profile profile_* progress_* record_* show_* slim_profile subcommands terminal_columns tool_tag
	toolchain_resolution_debug ui_* verbose_* convenience_symlinks symlink_prefix heap_dump_on_oom`,
	// Where and how fast it runs commands.
	`*strategy strategy_regexp allow_analysis_cache_discard cache_computed_file_digests credential_helper* discard_analysis_cache
	disk_cache* dynamic_local_* dynamic_remote_* google_* grpc_* guard_against_concurrent_changes internal_spawn_scheduler jobs
	keep_going keep_state_after_build loading_phase_threads local_* modify_execution_info remote_* reuse_sandbox_directories
	sandbox_base sandbox_debug sandbox_default_allow_network sandbox_fake_* sandbox_tmpfs_path sandbox_writable_path tls_*
	track_incremental_state watchfs worker_* allow_tags_propagation inmemory_* merged_skyframe_analysis_execution
	min_param_file_size shutdown_on_low_sys_mem collect_* ignore_unsupported_sandboxing`,
	// How it finds and downloads repositories.
	`check_bazel_compatibility check_direct_dependencies distdir downloader_config fetch http_*
	lockfile_mode registry repo_contents_cache repository_* allow_yanked_versions autoload_externally`,
	// Tests and runfiles, which are not run or made.
	`test_* build_runfile_* build_tests_only cache_test_results combined_report coverage_* enable_runfiles exclusive_test_sandboxed
	flaky_test_attempts instrument_test_targets instrumentation_filter legacy_external_runfiles run_under runs_per_test*
	trim_test_configuration zip_undeclared_test_outputs`,
	// The rules of other languages.
	`android_* *java* apple_platform_type build_python_zip default_to_explicit_init_py fat_apk_cpu ios_* jvmopt objc* python_* use_python_toolchains`,
	// Checks, which at most make Bazel refuse a build.
	`check_licenses check_testonly_for_output_files config_setting_private_default_visibility disable_* disallow_* enforce_* load_*_from_bzl
	no_implicit_file_export process_headers_in_dependencies require_* strict_proto_deps strict_system_includes`,
	// What Saggar does in any case, and what touches only debug information. No
	// rule here can read a stamp.
	`cc_implementation_deps cc_shared_library cc_static_library enable_cc_toolchain_resolution enable_proto_toolchain_resolution
	force_pic interface_shared_objects merge_genfiles_directory start_end_lib fission strip stripopt save_temps
	embed_label stamp workspace_status_command`,
}, " "))

func isHarmless(name string) bool {
	_, limited := choices[name]
	name = strings.TrimPrefix(strings.TrimPrefix(name, "experimental_"), "incompatible_")
	// No pattern matches a label, which has a slash.
	return !limited && slices.ContainsFunc(harmless, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func isHonoured(name string) bool {
	return slices.Contains(repeatable, name) || slices.Contains(single, name) || slices.Contains(switches, name)
}

// takesValue reports whether the next word is the option's value, whatever it
// looks like.
func takesValue(name string) bool {
	if values, ok := choices[name]; ok {
		return Normal(values[0]) != "true" && Normal(values[0]) != "false"
	}
	return isHonoured(name) && !slices.Contains(switches, name) ||
		strings.HasSuffix(name, "opt") || strings.HasSuffix(name, "_arg") || strings.HasSuffix(name, "_flag")
}

var variable = regexp.MustCompile(`^[A-Za-z_]\w*(=|$)`)

// check refuses the first option that would make Bazel build something else.
func (o Options) check() error {
	for i, option := range o {
		if _, ok := choices[option.Name]; ok && i != o.lastIndex(option.Name) {
			continue
		}
		if err := option.check(); err != nil {
			return option.Errorf("%w", err)
		}
	}
	return nil
}

var errUnsupported = errors.New("is not supported, and it may change what is built; to read another rc file or none, use --bazelrc")

func (o Option) check() error {
	values, limited := choices[o.Name]
	switch {
	case limited && slices.Contains(values, strings.ToLower(Normal(o.Value))):
	case limited && isHonoured(o.Name):
		return fmt.Errorf("takes one of %s, not %q", strings.Join(values, ", "), o.Value)
	case o.IsFlag():
		// These flags are read by rules that Saggar has its own versions of.
		name, ofCUDA := strings.CutPrefix(strings.TrimLeft(o.Name, "@"), "rules_cuda//cuda:")
		if ofCUDA && (slices.Contains([]string{"archs", "copts", "enable", "host_copts"}, name) || name == "compiler" && o.Value == "nvcc") {
			return nil
		}
		for _, repo := range []string{"rules_cc//", "rules_cuda//", "bazel_tools//tools/cpp"} {
			if strings.HasPrefix(strings.TrimLeft(o.Name, "@"), repo) {
				return errUnsupported
			}
		}
	case isHarmless(o.Name):
	case !isHonoured(o.Name):
		return errUnsupported
	case strings.HasSuffix(o.Name, "_env") && !slices.Contains(switches, o.Name) && !variable.MatchString(o.Value):
		return errors.New("takes NAME or NAME=VALUE")
	case (o.Name == "define" || strings.HasPrefix(o.Name, "override_")) && strings.Index(o.Value, "=") < 1:
		return errors.New("takes NAME=VALUE")
	}
	return nil
}

// Errorf places a fault at the option. The text follows its name.
func (o Option) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: --%s %w", o.Place, o.Name, fmt.Errorf(format, args...))
}
