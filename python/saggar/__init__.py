"""Build Python extensions with Saggar.

`build_ext` stands in for setuptools' command, and `BuildExtension`, `load` and
`load_inline` for PyTorch's. Neither library is imported until one of these is used.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from ._errors import BuildError
from ._imports import watch_torch

if TYPE_CHECKING:
    from torch.utils.cpp_extension import load, load_inline

    from ._setuptools import TargetExtension, build_ext
    from ._torch import BuildExtension

__all__ = [
    "BuildError",
    "BuildExtension",
    "TargetExtension",
    "build_ext",
    "enable",
    "load",
    "load_inline",
]

_MODULES = {
    "BuildExtension": "._torch",
    "TargetExtension": "._setuptools",
    "build_ext": "._setuptools",
    "load": "._jit",
    "load_inline": "._jit",
}

# Under another name, this is the copy of `saggar run`, which watches imports itself.
if __name__ == "saggar":
    watch_torch()


def enable() -> None:
    """Have Saggar do the builds of this process and its children, as under `saggar run`."""
    from . import _enable, _program

    _enable.activate(_program.find())


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
