package(default_visibility = ["//visibility:public"])

# saggar build -c opt --define symbols=none
config_setting(
    name = "stripped",
    constraint_values = ["@platforms//os:linux"],
    define_values = {"symbols": "none"},
    values = {"compilation_mode": "opt"},
)

# For clang-cl on a machine that lacks Microsoft's C runtime.
config_setting(
    name = "windows_without_runtime",
    constraint_values = ["@platforms//os:windows"],
    define_values = {"runtime": "none"},
)
