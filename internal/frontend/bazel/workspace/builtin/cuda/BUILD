load("@saggar//:defs.bzl", "installed_library")

package(default_visibility = ["//visibility:public"])

installed_library(name = "cuda", library = "cuda_runtime", deps = [":headers"])

installed_library(name = "headers", library = "cuda_headers")

alias(name = "cuda_headers", actual = ":headers")

alias(name = "cuda_runtime", actual = ":cuda")

[
    installed_library(name = name, library = "cuda:" + name, deps = [":cuda"])
    for name in ["cublas", "cublasLt", "cufft", "curand", "cusolver", "cusparse", "nvrtc"]
]
