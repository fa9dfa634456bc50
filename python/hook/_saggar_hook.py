"""Leads the builds of a Python under `saggar run` to Saggar.

Every interpreter that the command starts runs this, so it imports almost nothing. It
waits for the modules that take part in builds, and adjusts each as it is imported.
"""

from __future__ import annotations

import atexit
import os
import sys

import _saggar_launch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any

    Adjust = Callable[[Any], None]

PACKAGE = "_saggar_run"


def install(folder: str) -> None:
    """Start to watch imports. `folder` holds this file and the package."""
    ninja_folder = os.path.dirname(os.environ["SAGGAR_RUN_NINJA"])
    # An installer has put its own ninja first, if that is a build requirement.
    os.environ["PATH"] = _first(ninja_folder, os.environ.get("PATH", os.defpath))
    if sys.executable:
        os.environ["SAGGAR_PYTHON"] = sys.executable

    def later(function: str) -> Adjust:
        return lambda module: getattr(_load(folder, "_takeover"), function)(module)

    def redirect_ninja(module: Any) -> None:
        if hasattr(module, "BIN_DIR"):
            module.BIN_DIR = ninja_folder

    def adjust_subprocess(module: Any) -> None:
        _follow_children(module, folder)
        _saggar_launch.catch_subprocess(module)

    os.system = _saggar_launch.System(os.system)
    adjustments: dict[str, Adjust] = {
        "subprocess": adjust_subprocess,
        "ninja": redirect_ninja,
        "distutils.dist": later("adjust_distribution"),
        "setuptools._distutils.dist": later("adjust_distribution"),
        "setuptools.build_meta": later("adjust_setuptools_backend"),
        "torch.utils.cpp_extension": later("adjust_torch"),
        "Cython": later("adjust_cython"),
        "scikit_build_core.build": later("adjust_backend"),
        "mesonpy": later("adjust_backend"),
        "mesonbuild.mlog": later("adjust_meson"),
    }
    for name, adjust in adjustments.items():
        if name in sys.modules:
            adjust(sys.modules[name])
    sys.meta_path.insert(0, _Watcher(adjustments))

    if _is_build_script():
        _note_exits(folder)

    # Unlike an excepthook, this is neither seen nor replaced by other libraries.
    @atexit.register
    def report_ending() -> None:
        if hasattr(sys, "last_value") or PACKAGE + "._endings" in sys.modules:
            _load(folder, "_endings").report()


def _first(folder: str, search_path: str) -> str:
    others = search_path.split(os.pathsep) if search_path else []
    return os.pathsep.join([folder, *(other for other in others if other != folder)])


def _load(folder: str, module: str) -> Any:
    import importlib.util

    if PACKAGE not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(
            PACKAGE, os.path.join(folder, PACKAGE, "__init__.py")
        )
        sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[PACKAGE])
    return importlib.import_module(f"{PACKAGE}.{module}")


def _follow_children(subprocess: Any, folder: str) -> None:
    """Put `folder` back on each child's PYTHONPATH, which build isolation replaces."""
    import functools

    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_with_hook(self: Any, *args: Any, **kwargs: Any) -> None:
        env = os.environ if kwargs.get("env") is None else kwargs["env"]
        # A Popen with more arguments than this has its environment among them.
        if len(args) <= 10 and _is_under_run(env):
            search_path = os.fsdecode(env.get("PYTHONPATH", ""))
            if search_path != _first(folder, search_path):
                kwargs["env"] = {**env, "PYTHONPATH": _first(folder, search_path)}
        start(self, *args, **kwargs)

    subprocess.Popen.__init__ = start_with_hook

    def watched(run: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(run)
        def run_watched(*args: Any, **kwargs: Any) -> Any:
            if _is_build_script():
                return _load(folder, "_endings").watch(run, args, kwargs)
            return run(*args, **kwargs)

        return run_watched

    subprocess.run, subprocess.call = watched(subprocess.run), watched(subprocess.call)


def _note_exits(folder: str) -> None:
    """Python keeps no trace of a `sys.exit`, and a setup script often fails by one."""
    stock = sys.exit

    def noting(status: Any = None) -> Any:
        try:
            stock(status)
        except SystemExit as error:
            if isinstance(status, (int, str)) and status:
                _load(folder, "_endings").note_exit(error)
            raise

    sys.exit = noting


def _is_build_script() -> bool:
    backends = ("setuptools.build_meta", "scikit_build_core.build", "mesonpy")
    script = os.path.basename(next(iter(getattr(sys, "argv", ())), ""))
    return script == "setup.py" or any(backend in sys.modules for backend in backends)


def _is_under_run(env: Any) -> bool:
    try:
        return "SAGGAR_RUN_NINJA" in env
    except TypeError:  # os.environb takes only bytes.
        return False


class _Watcher:
    """A finder that finds what the others do, and adds a step after loading."""

    def __init__(self, adjustments: dict[str, Adjust]) -> None:
        self._adjustments = adjustments
        self._searching: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        # Another finder of this kind would ask this one in turn.
        if name not in self._adjustments or name in self._searching:
            return None
        self._searching.add(name)
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        finally:
            self._searching.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            loader: Any = _Loader(spec, self._adjustments[name])
            spec.loader = loader
        return spec


class _Loader:
    def __init__(self, spec: ModuleSpec, adjust: Adjust) -> None:
        self._loader: Any = spec.loader
        self._spec = spec
        self._adjust = adjust

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._adjust(module)
