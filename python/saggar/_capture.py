"""Takes down the commands that setuptools and PyTorch would run for an extension.

Their own code works out every flag. Only the last call, which would start the compiler
or ninja, is replaced.
"""

from __future__ import annotations

import contextlib
import inspect
import itertools
import locale
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

from ._errors import error_class
from ._manifest import Manifest
from ._patching import replaced

TORCH = "torch.utils.cpp_extension"
#: A compiler object starts its commands with one of these, by its version.
STARTERS = ("spawn", "call")


def is_stock(code: object) -> bool:
    """Report whether a function or class is a builder's own, and not a setup script's."""
    package = (getattr(code, "__module__", None) or "").partition(".")[0]
    return package in (
        "setuptools",
        "distutils",
        "Cython",
        "pybind11",
        "torch",
        "saggar",
        __package__,
    )


def unrecognized_torch(torch: Any) -> str:
    """Say why this `torch.utils.cpp_extension` cannot be taken over, or return ""."""
    if os.name == "nt":
        return "it does not take over builds on Windows"
    for name in ("_run_ninja_build", "_get_build_directory", "is_ninja_available"):
        if not inspect.isfunction(getattr(torch, name, None)):
            return f"this version of torch has no {name}"
    if list(inspect.signature(torch._run_ninja_build).parameters) != [
        "build_directory",
        "verbose",
        "error_prefix",
    ]:
        return "this version of torch runs ninja in a new way"
    return ""


class Graph:
    """The steps of some extensions."""

    def __init__(self, folder: str) -> None:
        self.manifest = Manifest(folder)
        #: The extension that each output, by its absolute path, belongs to.
        self.owners: dict[str, Any] = {}
        self.modules: list[str] = []


class Capture:
    """Adds one extension's steps to a graph. `added` is called after its compiles and link."""

    def __init__(
        self, command: Any, extension: Any, graph: Graph, objects: str, added: Callable[[], None]
    ) -> None:
        self._command, self._extension, self._graph = command, extension, graph
        self._compiler = command.compiler
        self._folder, self._added = objects, added
        self._objects: set[str] = set()

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Take down what the extension's build does meanwhile. Other compiles just run."""
        stock_compile, stock_link = self._compiler.compile, self._compiler.link

        def compile_(sources: Any, *args: Any, **kwargs: Any) -> Any:
            if kwargs.get("output_dir") == self._command.build_temp and "depends" in kwargs:
                # Found later, this would stop the other extensions even for an optional one.
                for source in itertools.filterfalse(os.path.exists, sources):
                    raise error_class()(f"{source}, a source of {self._extension.name}, is missing")
                kwargs["output_dir"] = self._folder
                return self._compile(lambda: stock_compile(sources, *args, **kwargs), kwargs)
            return stock_compile(sources, *args, **kwargs)

        def link(kind: str, objects: Any, output: str, *args: Any, **kwargs: Any) -> Any:
            def stock() -> Any:
                return stock_link(kind, objects, output, *args, **kwargs)

            # A script's own link function may go on to use what it has made.
            if self._objects.isdisjoint(objects) or not is_stock(stock_link):
                return stock()
            directory = args[0] if args else kwargs.get("output_dir")
            return self._link(stock, _strings(objects), os.path.join(directory or "", output))

        # Whether there is work to do is for Saggar to say.
        forced = self._command.force, self._compiler.force
        self._command.force = self._compiler.force = True
        try:
            with replaced(self._compiler, compile=compile_, link=link):
                yield
        finally:
            self._command.force, self._compiler.force = forced

    def _compile(self, stock: Callable[[], list[str]], arguments: dict[str, Any]) -> list[str]:
        depends = [path for path in _strings(arguments["depends"] or []) if os.path.exists(path)]
        stock_names = self._compiler.object_filenames
        sources: dict[str, str] = {}
        commands: dict[str, list[list[str]]] = {}

        def object_filenames(paths: Any, strip_dir: bool = False, output_dir: str = "") -> Any:
            folder = os.path.join(output_dir, self._extension.name)
            objects = stock_names([_inside(path) for path in paths], strip_dir, folder)
            for i, source in enumerate(_strings(paths)):
                # As for x.cpp beside x.cu.
                if sources.setdefault(objects[i], source) != source:
                    stem, suffix = os.path.splitext(objects[i])
                    objects[i] = f"{stem}.{i}{suffix}"
                    sources[objects[i]] = source
            return objects

        def take(command: list[str]) -> bool:
            output = next((word for word in command if word in sources), None)
            if output is not None:
                commands.setdefault(output, []).append(command)
            return output is not None

        def take_manifest(build_directory: str, verbose: bool, error_prefix: str) -> None:
            path = Path(build_directory, "build.ninja")
            labels = {os.path.abspath(o): self._label(source) for o, source in sources.items()}
            text = path.read_text(locale.getpreferredencoding(False))
            self._graph.manifest.include(text, build_directory, depends, labels)
            path.unlink()

        with contextlib.ExitStack() as stack:
            stack.enter_context(replaced(self._compiler, object_filenames=object_filenames))
            stack.enter_context(self._intercepting(take))
            if TORCH in sys.modules:
                stack.enter_context(
                    replaced(
                        sys.modules[TORCH],
                        _run_ninja_build=take_manifest,
                        is_ninja_available=lambda: True,
                    )
                )
            objects = stock()
        for output, lines in sorted(commands.items()):
            source = sources[output]
            self._graph.manifest.add(
                "compile",
                lines,
                output,
                [source],
                implicit=depends,
                description=self._label(source),
            )
        self._objects.update(objects)
        self._own(objects)
        return objects

    def _link(self, stock: Callable[[], None], objects: list[str], output: str) -> None:
        commands: list[list[str]] = []

        def take(command: list[str]) -> bool:
            commands.append(command)
            return True

        with self._intercepting(take):
            stock()
        if not commands:
            return
        ext = self._extension
        # The stock build makes extensions in turn, so one may link to an earlier one.
        named = " ".join(_strings([*ext.libraries, *ext.extra_objects, *ext.extra_link_args]))
        earlier = [module for module in self._graph.modules if _mentions(named, module)]
        self._graph.manifest.add(
            "link",
            commands,
            output,
            [path for path in objects if path in self._objects],
            implicit=[
                *(p for p in objects if p not in self._objects and os.path.exists(p)),
                *earlier,
            ],
            description=f"link {ext.name}",
        )
        self._graph.modules.append(output)
        self._own([output])

    def _own(self, outputs: list[str]) -> None:
        self._graph.owners.update((os.path.abspath(path), self._extension) for path in outputs)
        self._added()

    def _label(self, source: str) -> str:
        return f"compile {_relative(source)}"

    def _intercepting(
        self, take: Callable[[list[str]], bool]
    ) -> contextlib.AbstractContextManager[None]:
        """Offer each of the compiler's commands to `take`, and run those that it leaves."""

        def intercept(run: Callable[..., None]) -> Callable[..., None]:
            def start(cmd: Sequence[Any], **options: Any) -> None:
                command = _strings(cmd)
                settings = (options.get("env") or {}).items()
                changed = [f"{k}={v}" for k, v in settings if os.environ.get(k) != v]
                if not take(["env", *changed, *command] if changed else command):
                    run(cmd, **options)

            return start

        names = [name for name in STARTERS if hasattr(self._compiler, name)]
        return replaced(self._compiler, **{n: intercept(getattr(self._compiler, n)) for n in names})


def _strings(paths: Sequence[Any]) -> list[str]:
    return [os.fsdecode(path) for path in paths]


def _relative(source: str) -> PurePath:
    path = PurePath(source)
    return path.relative_to(os.getcwd()) if path.is_relative_to(os.getcwd()) else path


def _inside(source: str) -> str:
    """Spell a source so that its object stays in its folder, and is the same in any tree."""
    path = _relative(source)
    parts = path.relative_to(path.anchor).parts
    return os.path.join(*("__" if part == os.pardir else part for part in parts))


def _mentions(arguments: str, module: str) -> bool:
    """Report whether link arguments may name a module, as a library or as a file."""
    stem = re.sub(r"^lib|\..*", "", os.path.basename(module))
    return bool(re.search(rf"(\b|\blib|-l){re.escape(stem)}\b", arguments))
