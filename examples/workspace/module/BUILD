load("@saggar//:defs.bzl", "py_extension")

py_extension(
    name = "calculator",
    srcs = ["calculator.cc"],
    linkopts = select({
        "//config:stripped": ["-s"],
        "@platforms//os:linux": ["-Wl,--exclude-libs,ALL"],
        "//conditions:default": [],
    }),
    deps = [
        "//kernels:cube",
        "//ops:square",
        "//proto:report_cc_proto",
        "//registry",
    ],
)
