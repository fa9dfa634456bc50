load("@saggar//:defs.bzl", "installed_library")

package(default_visibility = ["//visibility:public"])

installed_library(name = "pybind11", library = "pybind11", deps = ["@python"])
