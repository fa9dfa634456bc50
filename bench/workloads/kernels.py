"""Eight CUDA sources that read no Python header, and a binding. It prints how long they took."""

import os
import time
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        launcher = os.environ["LAUNCHER"].split()
        host = self.compiler._compile

        def compile_one(output: str, source: str, *rest: list[str]) -> None:
            if source.endswith(".cu"):
                flags = [*rest[1], "-O3", "-arch=sm_80", "-Xcompiler=-fPIC"]
                self.compiler.spawn([*launcher, os.environ["NVCC"], *flags, source, "-o", output])
            else:
                host(output, source, *rest)

        self.compiler.src_extensions = [*self.compiler.src_extensions, ".cu"]
        self.compiler._compile = compile_one
        super().build_extensions()


start = time.perf_counter()
sources = ["binding.c", *sorted(map(str, Path().glob("*.cu")))]
runtime = Path(os.environ["NVCC"]).parents[1] / "lib" / "libcudart_static.a"
setup(
    name="kernels",
    version="1.0",
    py_modules=[],
    ext_modules=[Extension("kernels", sources, extra_objects=[str(runtime)], language="c++")],
    cmdclass={"build_ext": BuildKernels},
)
print("setup took", time.perf_counter() - start)
