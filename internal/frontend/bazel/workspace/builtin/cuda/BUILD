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

alias(name = "cuda_runtime_static", actual = ":cuda")

alias(name = "valid_toolchain_found", actual = "@rules_cuda//cuda:valid_toolchain_found")

[
    alias(name = name, actual = ":headers")
    for name in ["cccl_headers", "cub", "cudart_headers", "libcudacxx", "thrust"]
]
