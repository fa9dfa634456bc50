load("@saggar//:defs.bzl", "installed_library")

package(default_visibility = ["//visibility:public"])

installed_library(name = "protobuf", library = "protobuf")

alias(name = "protobuf_lite", actual = ":protobuf")

installed_library(name = "protoc", library = "protoc")

# protoc finds these itself, and their code is in the library.
[
    proto_library(name = name + "_proto")
    for name in """
        any api descriptor duration empty field_mask source_context struct timestamp type wrappers
    """.split()
]
