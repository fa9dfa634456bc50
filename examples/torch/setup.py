from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(
    name="blend",
    version="1.0",
    ext_modules=[CppExtension("blend", ["blend.cpp"])],
    cmdclass={"build_ext": BuildExtension},
)
