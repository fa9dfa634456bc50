package(default_visibility = ["//visibility:public"])

SYSTEMS = {
    "darwin": "osx",
    "freebsd": "freebsd",
    "linux": "linux",
    "openbsd": "openbsd",
    "windows": "windows",
}

[
    config_setting(name = name, constraint_values = ["@platforms//os:" + os])
    for name, os in SYSTEMS.items()
]

[
    config_setting(
        name = name + "_" + cpu,
        constraint_values = ["@platforms//os:" + os, "@platforms//cpu:" + cpu],
    )
    for name, os in SYSTEMS.items()
    for cpu in ["aarch64", "arm", "arm64", "mips64", "ppc", "ppc64le", "riscv64", "s390x", "x86_64"]
]

alias(name = "windows_x64", actual = ":windows_x86_64")

alias(name = "windows_msvc", actual = "//tools/cpp:msvc")

alias(name = "host_windows", actual = ":windows")
