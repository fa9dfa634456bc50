"""Has Saggar do the work of a `build_ext` command, of whatever class."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from . import _program
from ._capture import STARTERS, TORCH, Capture, Graph, is_stock, unrecognized_torch
from ._errors import error_class
from ._patching import replaced

_COMMAND_INTERNALS = ("_build_extensions_serial", "_build_extensions_parallel")
_COMPILER_INTERNALS = ("compile", "link", "link_shared_object", "object_filenames", "force")


@contextlib.contextmanager
def purpose(value: str) -> Iterator[None]:
    """Tell the builds below whether they are for a "wheel" or for "development"."""
    before = os.environ.get("SAGGAR_PURPOSE", "")
    os.environ["SAGGAR_PURPOSE"] = value
    try:
        yield
    finally:
        os.environ["SAGGAR_PURPOSE"] = before


@contextlib.contextmanager
def adopted(command: Any) -> Iterator[None]:
    """Send a finalized command's compiles and links to Saggar while it runs."""
    if getattr(command, "_saggar_adopted", False):
        yield
        return
    builder = _Builder(command)
    functions: dict[str, Callable[..., None]] = {"build_extension": builder.build_one}
    functions.update(dict.fromkeys(_COMMAND_INTERNALS, builder.build_all))
    command._saggar_adopted = True
    try:
        with purpose(_purpose_of(command)), replaced(command, **functions):
            yield
    finally:
        command._saggar_adopted = False


def _purpose_of(command: Any) -> str:
    if any(getattr(command, option, False) for option in ("inplace", "editable_mode", "debug")):
        return "development"
    commands = getattr(command.distribution, "commands", ())
    return "wheel" if {"bdist_wheel", "bdist_egg", "install"}.intersection(commands) else ""


class _Builder:
    def __init__(self, command: Any) -> None:
        self._command = command
        self._stock: Callable[[Any], None] = command.build_extension
        self._stock_all = getattr(command, _COMMAND_INTERNALS[0], None)
        self._is_stock = "build_extension" not in vars(command) and all(
            is_stock(cls) for cls in type(command).__mro__ if "build_extension" in vars(cls)
        )
        #: The graph that all extensions share, while it is being gathered.
        self._shared: Graph | None = None
        self._made: set[str] = vars(command).setdefault("_saggar_made", set())
        self._removed: set[str] = set()
        self._lock = threading.RLock()
        self._warned = False

    def build_all(self) -> None:
        """Stand in for the loop over the extensions."""
        assert self._stock_all is not None
        if self._obstacle() or not self._can_wait():
            self._stock_all()
            return
        self._shared = graph = Graph(os.path.join(self._folder(), ".saggar"))
        try:
            self._stock_all()
        finally:
            self._shared = None
        self._build(graph, spare_optional=True)

    def build_one(self, ext: Any) -> None:
        """Stand in for `build_extension`."""
        # A script's own threads share the compiler, whose functions get replaced.
        with self._lock:
            if self._obstacle() or ext in getattr(self._command, "shlibs", ()):
                self._stock(ext)
                return
            module = os.path.abspath(self._command.get_ext_fullpath(ext.name))
            # In `build_ext -Ifolder bdist_wheel`, the second command runs the first again
            # without its options, and counts on finding the module up to date.
            if module in self._made and os.path.exists(module) and not self._command.force:
                return
            graph = self._shared or Graph(os.path.join(self._folder(), ext.name, ".saggar"))

            def added() -> None:
                if graph is not self._shared:
                    self._build(graph, spare_optional=False)

            with Capture(self._command, ext, graph, self._folder(), added).active():
                self._stock(ext)
            self._made.add(module)

    def _can_wait(self) -> bool:
        """Report whether one extension's steps can wait for those of the next.

        A script's own code may use the module, or catch a failure.
        """
        compiler, names = self._command.compiler, [ext.name for ext in self._command.extensions]
        links = (compiler.link, compiler.link_shared_object)
        return self._is_stock and all(map(is_stock, links)) and len({*names}) == len(names)

    def _folder(self) -> str:
        # An editable install's own folder is new each time, and would miss the cache.
        if getattr(self._command, "editable_mode", False) and os.access(".", os.W_OK):
            return os.path.join("build", f"temp.editable-{sys.implementation.cache_tag}")
        return str(self._command.build_temp)

    def _obstacle(self) -> bool:
        """Report whether the stock build has to do the work, and say why once."""
        compiler = self._command.compiler
        # A command that makes no compiler runs some other build system.
        if not hasattr(compiler, "compiler_type") or getattr(self._command, "dry_run", False):
            return True
        missing = [name for name in _COMPILER_INTERNALS if not hasattr(compiler, name)]
        missing += [name for name in _COMMAND_INTERNALS if not hasattr(self._command, name)]
        if not any(hasattr(compiler, name) for name in STARTERS):
            missing.append("call")
        reason = ""
        if compiler.compiler_type != "unix":
            reason = f"it does not take over builds with the {compiler.compiler_type} compiler"
        elif missing:
            reason = f"this version of setuptools has no {missing[0]}"
        elif not all(is_stock(getattr(compiler, n)) for n in STARTERS if hasattr(compiler, n)):
            reason = "the setup script starts the compiler in its own way"
        elif getattr(self._command, "use_ninja", False) and TORCH in sys.modules:
            reason = unrecognized_torch(sys.modules[TORCH])
        if reason and not self._warned:
            self._warned = True
            _program.say(f"using the stock build, since {reason}")
        return bool(reason)

    def _build(self, graph: Graph, *, spare_optional: bool) -> None:
        if not graph.owners:
            return
        if self._is_forced():
            for output in graph.owners.keys() - self._removed:
                self._removed.add(output)
                with contextlib.suppress(FileNotFoundError):
                    os.remove(output)
        arguments = [f"--file={graph.manifest.write()}"]
        spare_optional = spare_optional and any(ext.optional for ext in graph.owners.values())
        if spare_optional:
            arguments.append("--keep-going=0")
        outcome = _program.build(arguments, jobs=jobs_of(self._command))
        if outcome.exit_code == 0:
            return
        for failure in outcome.failures:
            ext = graph.owners.get(os.path.abspath(failure["output"]))
            heading = f'building extension "{ext.name}" failed' if ext else "the build failed"
            if not (spare_optional and ext and ext.optional):
                kind = error_class(linking=failure["output"] in graph.modules)
                raise outcome.error(heading, failure, kind)
            self._command.warn(f"{heading}: {failure['first_error']}")
        # Only a build that ran to its end has made the other extensions.
        required = (path for path, ext in graph.owners.items() if not ext.optional)
        unmade = not all(map(os.path.exists, required))
        if unmade or not outcome.failures or outcome.details.get("interrupted"):
            raise outcome.error("the build failed", kind=error_class())

    def _is_forced(self) -> bool:
        """Go by the user's options, since torch sets `force` for every build."""
        options = self._command.distribution.get_option_dict
        values = (options(name).get("force", ("", ""))[1] for name in ("build", "build_ext"))
        return any(str(value).lower() in ("1", "true", "yes", "on") for value in values)


def jobs_of(command: Any) -> int | None:
    """Return what `--parallel` asks for, if that is a number."""
    return None if command.parallel is True else command.parallel or None
