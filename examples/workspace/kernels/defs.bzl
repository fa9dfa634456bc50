"""How this project builds CUDA code."""

load("@rules_cuda//cuda:defs.bzl", "cuda_library")

GPU = struct(architectures = ["sm_80", "sm_90"])

def kernel_library(name, **kwargs):
    """Compiles NAME.cu, whose device code may call that of other libraries."""
    cuda_library(
        name = name,
        srcs = [name + ".cu"],
        hdrs = native.glob([name + ".cuh"]),
        architectures = GPU.architectures,
        rdc = True,
        **kwargs
    )
