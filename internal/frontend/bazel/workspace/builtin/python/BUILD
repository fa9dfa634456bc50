load("@saggar//:defs.bzl", "installed_library")

package(default_visibility = ["//visibility:public"])

installed_library(name = "python", library = "python")

alias(name = "headers", actual = ":python")
