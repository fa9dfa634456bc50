load("@bazel_skylib//rules:common_settings.bzl", "string_flag")

package(default_visibility = ["//visibility:public"])

# Its value is the family of the chosen C++ compiler.
string_flag(name = "compiler", build_setting_default = "")

[
    config_setting(name = name, flag_values = {":compiler": family})
    for name, family in {
        "clang": "clang",
        "clang-cl": "clang-cl",
        "gcc": "gcc",
        "mingw": "mingw-gcc",
        "msvc": "msvc-cl",
    }.items()
]

cc_library(name = "malloc")

filegroup(name = "current_cc_toolchain")
