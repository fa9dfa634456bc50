load("@saggar//:defs.bzl", "installed_library")

package(default_visibility = ["//visibility:public"])

# What an extension needs: libtorch and its Python bindings.
installed_library(name = "torch", library = "torch_python", deps = [":libtorch", "@python"])

installed_library(name = "libtorch", library = "torch")

installed_library(name = "cuda", library = "torch_cuda", deps = [":torch", "@cuda"])
