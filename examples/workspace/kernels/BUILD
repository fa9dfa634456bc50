load(":defs.bzl", "kernel_library")

kernel_library(name = "power")

kernel_library(
    name = "cube",
    visibility = ["//module:__pkg__"],
    deps = [
        ":power",
        "//registry",
    ],
    alwayslink = True,
)
