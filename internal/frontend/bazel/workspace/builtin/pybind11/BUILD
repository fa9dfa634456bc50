load("@saggar//:defs.bzl", "installed_library")

package(default_visibility = ["//visibility:public"])

installed_library(name = "pybind11", library = "pybind11", deps = ["@python"])

cc_library(name = "pybind11_embed", deps = [":pybind11", "@python//:embed"])

alias(name = "msvc_compiler", actual = "@bazel_tools//tools/cpp:msvc")

alias(name = "osx", actual = "@platforms//os:osx")
