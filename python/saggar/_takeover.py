"""How `saggar run` adjusts the modules that take part in a build."""

from __future__ import annotations

import functools
import gc
import sys
from collections.abc import Callable
from typing import Any

from ._endings import note_tool, noting_errors


def adjust_distribution(module: Any) -> None:
    """Adopt the `build_ext` command of any setup script."""
    stock = module.Distribution.run_command

    @functools.wraps(stock)
    def run_command(self: Any, command: str) -> None:
        if command == "build_ext" and not self.have_run.get(command):
            from ._command import adopted

            builder = self.get_command_obj(command)
            builder.ensure_finalized()
            if hasattr(builder, "build_extension"):
                with adopted(builder):
                    stock(self, command)
                return
        stock(self, command)

    module.Distribution.run_command = run_command
    module.Distribution.run_commands = noting_errors(module.Distribution.run_commands)


def adjust_setuptools_backend(module: Any) -> None:
    """Collect garbage less often in an installer's process, which is mostly imports."""
    gc.set_threshold(100_000)
    backend = getattr(module, "_BuildMetaBackend", None)
    if backend is not None:
        backend.run_setup = noting_errors(backend.run_setup)


def adjust_torch(module: Any) -> None:
    """Replace `load` and `load_inline`, and supply what CUDA builds lack."""
    from . import _cuda, _jit

    _cuda.prepare(module)
    module.load, module.load_inline = _jit.load, _jit.load_inline
    if "setuptools.build_meta" in sys.modules:
        # This process is soon over. Searching torch's objects for cycles, now and then
        # and at its exit, would take longer than a cached build.
        gc.freeze()


def adjust_cython(module: Any) -> None:
    """Take over the translations of `cythonize`, and of Cython's `build_ext`."""
    from ._cython_state import watch

    watch()


def adjust_backend(module: Any) -> None:
    """Have a build backend that runs ninja say what its builds are for."""

    def with_purpose(stock: Callable[..., str], value: str) -> Callable[..., str]:
        @functools.wraps(stock)
        def hook(*args: Any, **kwargs: Any) -> str:
            from ._command import purpose

            with purpose(value):
                return stock(*args, **kwargs)

        return hook

    for name, value in (("build_wheel", "wheel"), ("build_editable", "development")):
        if hasattr(module, name):
            setattr(module, name, noting_errors(with_purpose(getattr(module, name), value)))


def adjust_meson(module: Any) -> None:
    """Note Meson's error, which it prints to standard output."""
    stock = module.exception

    def exception(error: Exception, *args: Any, **kwargs: Any) -> None:
        stock(error, *args, **kwargs)
        file, line = getattr(error, "file", None), getattr(error, "lineno", None)
        place = f"{file}:{line}:0" if file and line else "meson.build"
        note_tool("meson", f"{place}: ERROR: {error}")

    module.exception = exception
