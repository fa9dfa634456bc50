"""The command for PyTorch's extensions."""

from __future__ import annotations

import contextlib
from typing import Any

from setuptools import Extension
from torch.utils import cpp_extension

from ._command import adopted
from ._errors import explained
from ._patching import replaced
from ._setuptools import TargetExtension, build_target
from ._stock import unrecognized_torch


class BuildExtension(cpp_extension.BuildExtension):
    """torch's `BuildExtension`, with Saggar running the compiles and links."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        with contextlib.ExitStack() as stack:
            # Without a ninja on PATH, torch would choose other flags, and refuse device links.
            if not unrecognized_torch(cpp_extension):
                stack.enter_context(replaced(cpp_extension, "is_ninja_available", lambda: True))
            super().__init__(*args, **kwargs)

    def run(self) -> None:
        with adopted(self):
            super().run()

    def build_extensions(self) -> None:
        with explained():
            super().build_extensions()

    def build_extension(self, ext: Extension) -> None:
        if isinstance(ext, TargetExtension):
            build_target(self, ext)
        else:
            with explained():
                super().build_extension(ext)
