load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "registry",
    srcs = ["registry.cc"],
    hdrs = glob(["include/**/*.h"]),
    strip_include_prefix = "include",
    visibility = ["//visibility:public"],
)
