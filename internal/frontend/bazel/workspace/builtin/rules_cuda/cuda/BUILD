load("@bazel_skylib//rules:common_settings.bzl", "bool_flag", "string_flag")

package(default_visibility = ["//visibility:public"])

alias(name = "runtime", actual = "@cuda")

bool_flag(name = "enable", build_setting_default = True)

config_setting(name = "is_enabled", flag_values = {":enable": "True"})

# Its value is whether nvcc was found.
bool_flag(name = "valid_toolchain_found", build_setting_default = False)

config_setting(name = "is_valid_toolchain_found", flag_values = {":valid_toolchain_found": "True"})

string_flag(name = "compiler", build_setting_default = "nvcc")

[config_setting(name = "compiler_is_" + name, flag_values = {":compiler": name}) for name in ["clang", "nvcc"]]

[string_flag(name = name, build_setting_default = "") for name in ["archs", "copts", "host_copts"]]

# No platform has these, so a target that needs one is ruled out.
constraint_setting(name = "missing")

[constraint_value(name = name, constraint_setting = ":missing") for name in ["rules_are_enabled", "valid_toolchain_is_configured"]]
