package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
)

var (
	// honouredFeatures are those that the rules ask about.
	honouredFeatures = strings.Fields(`fully_static_link no_copts_tokenization pic supports_dynamic_linker
		supports_pic treat_warnings_as_errors`)
	// harmlessFeatures only check the sources, or choose how the work is done.
	harmlessFeatures = strings.Fields(`archive_param_file compile_all_modules compiler_param_file dependency_file dynamic_linking_mode
		external_include_paths gcc_quoting_for_param_files generate_pdb_file header_modules layering_check
		module_maps no_layering_check parse_headers parse_showincludes per_object_debug_info random_seed static_linking_mode
		supports_interface_shared_libraries supports_start_end_lib use_header_modules`)
	// windowsFeatures mean nothing on other systems.
	windowsFeatures = strings.Fields(`copy_dynamic_libraries_to_binary no_windows_export_all_symbols static_link_msvcrt
		windows_export_all_symbols`)
	// fixedFeatures are on in Bazel's toolchains, and cannot be turned off here.
	fixedFeatures = strings.Fields(`archiver_flags default_compile_flags default_link_flags include_paths includes
		libraries_to_link library_search_directories preprocessor_defines runtime_library_search_directories shared_flag
		sysroot unfiltered_compile_flags user_compile_flags user_link_flags`)
)

// featureSetting is a feature that was turned on or off, and where.
type featureSetting struct {
	on    bool
	place string
}

// feature reports whether a feature is on for the rule.
func (r *rule) feature(name string, otherwise bool) bool {
	if setting, ok := r.featureSettings()[name]; ok {
		return setting.on
	}
	return otherwise
}

// featureSettings follows Bazel: the rule overrides its package, off beats on in
// one list, and what the rc files turn off stays off.
func (r *rule) featureSettings() map[string]featureSetting {
	if r.features != nil {
		return r.features
	}
	r.features = map[string]featureSetting{}
	set := func(on bool, place string, entries ...string) {
		for _, entry := range entries {
			if name, off := strings.CutPrefix(entry, "-"); off != on {
				r.features[name] = featureSetting{on, place}
			}
		}
	}
	options := r.RC.Named(r.prefix + "features")
	for _, option := range options {
		set(true, option.Place, option.Value)
	}
	for _, list := range append(slices.Clip(r.pkg.Features), workspace.Features{Names: r.list("features"), Stack: r.rule.Stack}) {
		if len(list.Names) > 0 {
			set(true, list.Stack.String(), list.Names...)
			set(false, list.Stack.String(), list.Names...)
		}
	}
	for _, option := range options {
		set(false, option.Place, option.Value)
	}
	return r.features
}

// checkFeatures refuses those that could make Bazel compile or link otherwise.
func (r *rule) checkFeatures() {
	settings := r.featureSettings()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		setting, p := settings[name], r.platform()
		standing := slices.Contains(fixedFeatures, name) || name == r.compilationMode()
		switch {
		case name == "fully_static_link" && setting.on && p.isMSVC():
		case slices.Contains(honouredFeatures, name), slices.Contains(harmlessFeatures, name), setting.on == standing,
			slices.Contains(windowsFeatures, name) && p.os != "windows":
			continue
		}
		if !setting.on {
			name = "-" + name
		}
		fail := r.unsupportedf
		if slices.Contains(r.RC.Values(r.prefix+"features"), name) {
			// It is for every target, so a wildcard cannot pass it by.
			fail = r.failf
		}
		fail("features", "%q, at %s, is not supported, and it may change what is built; use copts and linkopts", name, setting.place)
	}
}
