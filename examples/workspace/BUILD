load("@rules_cc//cc:defs.bzl", "cc_binary")

# The program and the shared library are plain Bazel C++, and need no CUDA,
# protobuf or Python.

cc_binary(
    name = "calculate",
    srcs = ["calculate.cc"],
    linkopts = select({
        "//config:stripped": ["-s"],
        "//conditions:default": [],
    }),
    deps = [
        "//ops:square",
        "//registry",
    ],
)

cc_binary(
    name = "operations",
    srcs = ["operations.cc"],
    linkopts = select({
        "//config:windows_without_runtime": [
            "/NOENTRY",
            "/NODEFAULTLIB",
        ],
        "//conditions:default": [],
    }),
    linkshared = True,
    deps = [
        "//ops:square",
        "//registry",
    ],
)
