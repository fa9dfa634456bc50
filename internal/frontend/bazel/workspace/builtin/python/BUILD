load("@saggar//:defs.bzl", "installed_library")

package(default_visibility = ["//visibility:public"])

installed_library(name = "python", library = "python")

alias(name = "headers", actual = ":python")

alias(name = "python_headers", actual = ":python")

installed_library(name = "embed", library = "python_embed", deps = [":python"])

alias(name = "python_embed", actual = ":embed")
