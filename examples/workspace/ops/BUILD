load("@rules_cc//cc:defs.bzl", "cc_library")

# Nothing refers to this code, so without alwayslink the linker would drop it.
cc_library(
    name = "square",
    srcs = ["square.cc"],
    visibility = [
        "//:__pkg__",
        "//module:__pkg__",
    ],
    deps = ["//registry"],
    alwayslink = True,
)
