from pathlib import Path

from setuptools import setup
from torch.utils.cpp_extension import CUDA_HOME, BuildExtension, CUDAExtension

extension = CUDAExtension("saxpy", ["saxpy.cpp", "saxpy_kernel.cu"])

# NVIDIA's wheels have libcudart.so.13, but not the libcudart.so that -lcudart needs.
for runtime in Path(CUDA_HOME, "lib").glob("libcudart.so.[0-9][0-9]"):
    extension.libraries = [
        f":{runtime.name}" if name == "cudart" else name for name in extension.libraries
    ]

setup(
    name="saxpy",
    version="1.0",
    ext_modules=[extension],
    cmdclass={"build_ext": BuildExtension},
)
