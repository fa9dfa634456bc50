load("@rules_cc//cc:defs.bzl", "cc_proto_library")
load("@rules_proto//proto:defs.bzl", "proto_library")

proto_library(
    name = "report_proto",
    srcs = ["report.proto"],
)

cc_proto_library(
    name = "report_cc_proto",
    visibility = ["//module:__pkg__"],
    deps = [":report_proto"],
)
