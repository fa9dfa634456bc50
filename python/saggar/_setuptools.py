"""The command for setuptools, pybind11 and Cython."""

from __future__ import annotations

import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from setuptools import Extension
from setuptools.command.build_ext import build_ext as stock_build_ext

from . import _program
from ._command import adopted, environment_of
from ._errors import error_class, explained
from ._runner import jobs_of


class TargetExtension(Extension):
    """An extension that a `py_extension` target in BUILD files describes.

    Args:
        name: the module's full name. Its last part is the target's `module_name`.
        target: a label such as `//python:_core`.
        workspace: the workspace's root, from the setup script's folder.
        defines: values for `--define`.
        optional: whether the package can do without the module.
    """

    def __init__(
        self,
        name: str,
        target: str,
        *,
        workspace: str | os.PathLike[str] = ".",
        defines: Mapping[str, str] | None = None,
        optional: bool = False,
    ) -> None:
        if not target.startswith("//"):
            raise ValueError(f"{target!r} is not a label of the form //package:name")
        super().__init__(name, [], optional=optional)
        self.target = target
        self.workspace = Path(workspace)
        self.defines = dict(defines or {})


class build_ext(stock_build_ext):
    """setuptools' `build_ext`, with Saggar running the compiles and links."""

    def run(self) -> None:
        with adopted(self):
            super().run()

    def build_extensions(self) -> None:
        # This is all that pybind11's own command adds.
        helpers: Any = sys.modules.get("pybind11.setup_helpers")
        for ext in self.extensions:
            if helpers and getattr(ext, "_cxx_level", None) == 0:
                ext.cxx_std = helpers.auto_cpp_level(self.compiler)
        with explained():
            super().build_extensions()

    def build_extension(self, ext: Extension) -> None:
        if isinstance(ext, TargetExtension):
            build_target(self, ext)
        else:
            with explained():
                super().build_extension(ext)


def build_target(command: Any, ext: TargetExtension) -> None:
    """Build the target, and put its module where setuptools expects it."""
    outcome = _program.build(
        [
            f"--directory={ext.workspace}",
            f"--compilation-mode={'dbg' if command.debug else 'opt'}",
            f"--python={sys.executable}",
            *(f"--define={name}={value}" for name, value in ext.defines.items()),
            ext.target,
        ],
        jobs=jobs_of(command),
        env=environment_of(command),
    )
    heading = f'building extension "{ext.name}" failed'
    if outcome.exit_code != 0:
        raise outcome.error(heading, kind=error_class())
    name = ext.name.rpartition(".")[2] + sysconfig.get_config_var("EXT_SUFFIX")
    module = ext.workspace / "saggar-out" / "bin" / ext.target[2:].partition(":")[0] / name
    if not module.is_file():
        raise error_class()(f"{heading}: {ext.target} does not make {module}")
    destination = command.get_ext_fullpath(ext.name)
    command.mkpath(os.path.dirname(destination))
    # A process may have the old module loaded, so it is not written over.
    Path(destination).unlink(missing_ok=True)
    shutil.copy(module, destination)
