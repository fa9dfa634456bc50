"""Gives a running interpreter what `saggar run` gives one that it starts.

`saggar enable` copies this file into an environment, where every interpreter imports it.
So it imports next to nothing, and leaves all else to the hook that the program brings.
"""

from __future__ import annotations

import _thread
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any

#: Marks the copies of the environment that were made before anything was built.
_MARK = "SAGGAR_ENABLED"
#: The modules that build, or start programs in a way of their own.
_BUILDERS = frozenset(
    [
        *("setuptools", "distutils", "scikit_build_core", "mesonpy", "mesonbuild", "ninja"),
        *("torch.utils.cpp_extension", "uv", "ptyprocess"),
    ]
)


def activate(program: str) -> None:
    """Lead this process's builds, and its children's, to the program."""
    if "_saggar_hook" in sys.modules:
        return
    variables = _variables(program, os.environ)
    os.environ.update(variables)
    folder = variables["PYTHONPATH"].split(os.pathsep)[0]
    sys.path.insert(0, folder)
    try:
        __import__("_saggar_hook").install(folder)
    finally:
        sys.path.remove(folder)


def _variables(program: str, env: Mapping[str, str]) -> dict[str, str]:
    """Return those that `saggar run` would change."""
    import subprocess

    command = [program, "setup-script", "environment"]
    printed = subprocess.check_output(command, env={**env, _MARK: ""}, stdin=subprocess.DEVNULL)
    return dict(entry.split("=", 1) for entry in os.fsdecode(printed).split("\0")[:-1])


def stand_by(program: bytes) -> None:
    """Activate at the first sign of a build: the import of a builder, or a new process."""
    if not any(isinstance(finder, _Standby) for finder in sys.meta_path):
        os.environ[_MARK] = "1"
        standby = _Standby(os.fsdecode(program))
        sys.meta_path.insert(0, standby)
        os.system = _System(os.system)
        if "subprocess" in sys.modules:
            standby.watch(sys.modules["subprocess"])


class _Standby:
    """A finder of modules that finds none."""

    def __init__(self, program: str) -> None:
        self._program = program
        self._tried = self._finding = False
        self._renew_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = _thread.RLock()

    def wake(self, wait: bool = True) -> bool:
        """Activate, and report whether this call did. `wait` is for another thread that does."""
        if not self._lock.acquire(wait):
            return False
        try:
            if self._tried or "_saggar_hook" in sys.modules:
                return False
            self._tried = True
            activate(self._program)
            return True
        except Exception as error:
            print(f"saggar: this process builds without Saggar: {error}", file=sys.stderr)
            return False
        finally:
            self._lock.release()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        # A finder holds the lock on all imports, which the thread that activates needs.
        if name in _BUILDERS and self.wake(wait=False):
            # The hook's finder has gone in ahead of this one, too late to be asked.
            return sys.meta_path[0].find_spec(name, path, target)
        if name != "subprocess" or self._finding:
            return None
        self._finding = True
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        finally:
            self._finding = False
        if spec is not None:
            spec.loader = _Loader(spec, self.watch)  # type: ignore[assignment]
        return spec

    def watch(self, subprocess: Any) -> None:
        import functools

        start = subprocess.Popen.__init__

        @functools.wraps(start)
        def start_when_active(process: Any, *args: Any, **kwargs: Any) -> None:
            again, env = self.wake(), kwargs.get("env") or {}
            if "_saggar_hook" in sys.modules and _predates_hook(env):
                again, kwargs["env"] = True, {**env, **_variables(self._program, env)}
            # The hook's wrappers lie around this one.
            (subprocess.Popen.__init__ if again else start)(process, *args, **kwargs)

        subprocess.Popen.__init__ = start_when_active


def _predates_hook(env: Any) -> bool:
    return isinstance(env, dict) and bool(env.get(_MARK)) and "SAGGAR_RUN_NINJA" not in env


class _Loader:
    def __init__(self, spec: ModuleSpec, then: Callable[[Any], None]) -> None:
        self._loader: Any = spec.loader
        self._then = then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._then(module)


class _System:
    """Stands in for `os.system`. Unlike a function, it can go to a pool of processes."""

    __name__ = "system"

    def __init__(self, stock: Callable[[Any], int]) -> None:
        self._stock = stock

    def __call__(self, command: Any) -> int:
        woken = any(finder.wake() for finder in sys.meta_path[:] if isinstance(finder, _Standby))
        return (os.system if woken else self._stock)(command)
