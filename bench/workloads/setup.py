import importlib
import os
import shutil
import sys
from pathlib import Path

import setuptools


def bring_torch(installed: Path, isolated: Path) -> None:
    """Give pip's new environment a torch, without the gigabytes of installing one.

    What compiles read is copied, so that it has new paths, inodes and times.
    """
    if not (isolated / "torch").exists():
        shutil.copytree(installed / "torch/include", isolated / "torch/include")
        for entry in (installed / "torch").iterdir():
            if entry.name != "include":
                (isolated / "torch" / entry.name).symlink_to(entry)
        (isolated / "nvidia").symlink_to(installed / "nvidia")
        importlib.invalidate_caches()


packages, own = Path(os.environ["TORCH_PACKAGES"]), Path(setuptools.__file__).parents[1]
if own != packages:
    bring_torch(packages, own)
    sys.path.append(str(packages))

builder = importlib.import_module("torch.utils.cpp_extension")
assert Path(builder.__file__).is_relative_to(own)

setuptools.setup(
    name="pair",
    version="1.0",
    py_modules=[],
    ext_modules=[builder.CppExtension(name, [f"{name}.cpp"]) for name in ("first", "second")],
    cmdclass={"build_ext": builder.BuildExtension},
)
