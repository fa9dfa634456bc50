"""Has torch's extension builder prepared for CUDA as soon as it is imported.

A setup script calls `CUDAExtension`, which needs a toolkit, before it uses Saggar's classes.
"""

from __future__ import annotations

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from typing import Any

_TORCH = "torch.utils.cpp_extension"


def watch_torch() -> None:
    if _TORCH in sys.modules:
        _prepare(sys.modules[_TORCH])
    else:
        sys.meta_path.insert(0, _Finder())


def _prepare(module: Any) -> None:
    from ._cuda import prepare

    prepare(module)


class _Finder:
    _searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != _TORCH or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        loader: Any = spec and spec.loader
        if load := getattr(loader, "exec_module", None):

            def exec_module(module: Any) -> None:
                load(module)
                _prepare(module)

            # Each module has a loader of its own.
            loader.exec_module = exec_module
        return spec
