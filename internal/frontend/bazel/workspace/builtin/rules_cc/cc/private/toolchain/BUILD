alias(
    name = "compiler",
    actual = "@bazel_tools//tools/cpp:compiler",
    visibility = ["//visibility:public"],
)
