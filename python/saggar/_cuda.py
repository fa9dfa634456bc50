"""Gives torch a CUDA toolkit, the files that one lacks, and architectures without a GPU.

Each is only a last resort, where torch or the compiler would find nothing. Commands name
the installed files by their own paths, so nothing of Saggar's reaches a module or a key.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _program
from ._errors import BuildError
from ._stock import TORCH


def prepare(module: Any) -> None:
    """Adjust `torch.utils.cpp_extension`, once it has been imported."""
    # Under `saggar run`, another copy of this package may have been here.
    if hasattr(module, "_saggar_cuda") or not hasattr(module, "_join_cuda_home"):
        return
    module._saggar_cuda = setup = _ask(module)
    if not setup.get("toolkit"):
        return
    if setup["notice"]:
        module.CUDA_HOME = setup["toolkit"]
        script = os.path.basename(next(iter(sys.argv), ""))
        if script == "setup.py" or "setuptools.build_meta" in sys.modules:
            # Setup scripts look for the toolkit themselves, and their process ends with them.
            folders = os.environ.get("PATH", os.defpath), os.path.join(setup["toolkit"], "bin")
            os.environ.update(CUDA_HOME=setup["toolkit"], PATH=os.pathsep.join(folders))
    _wrap(module, "_join_cuda_home", _join)
    _wrap(module, "_get_cuda_arch_flags", _architecture_flags)
    _wrap(module, "_prepare_ldflags", _link_flags)


def _ask(module: Any) -> dict[str, Any]:
    torch = module.torch
    if not torch.version.cuda:
        return {}
    description = {
        "cuda": torch.version.cuda,
        "path": os.path.dirname(torch.__file__),
        "prefix": sys.prefix,
        "search_path": [str(folder) for folder in sys.path],
        "cuda_home": os.fspath(module.CUDA_HOME or ""),
        # Older versions of torch.cuda.get_arch_list give nothing without a GPU.
        "architectures": (getattr(torch._C, "_cuda_getArchFlags", str)() or "").split(),
    }
    try:
        command = [_program.find(), "setup-script", "cuda"]
        ended = subprocess.run(command, input=json.dumps(description).encode(), capture_output=True)
        return dict(json.loads(ended.stdout))
    except (BuildError, OSError, ValueError):
        # An import must not fail. A build will say what is wrong with the program or a setting.
        return {}


def _wrap(module: Any, name: str, wrapper: Callable[..., Any]) -> None:
    if stock := getattr(module, name, None):

        @functools.wraps(stock)
        def function(*args: Any, **kwargs: Any) -> Any:
            return wrapper(stock, *args, **kwargs)

        setattr(module, name, function)


def _setup() -> dict[str, Any]:
    """Return what the program answered, unless a script has since chosen another toolkit."""
    names = getattr(sys.modules.get(TORCH), "__dict__", {})
    setup: dict[str, Any] = names.get("_saggar_cuda", {})
    return setup if setup.get("toolkit") == os.fspath(names.get("CUDA_HOME") or "") else {}


def _join(stock: Callable[..., str], *paths: str) -> str:
    """Note that torch builds with the toolkit. Other builds are left as they are."""
    setup = _setup()
    if setup.get("notice") and not setup.get("used"):
        _program.say(setup["notice"])
    setup["used"] = True
    return stock(*paths)


def _architecture_flags(stock: Callable[..., list[str]], *args: Any, **kwargs: Any) -> list[str]:
    try:
        return stock(*args, **kwargs)
    except IndexError:
        setup = _setup()
        entries: list[str] = setup.get("architectures") or []
        if not entries or os.environ.get("TORCH_CUDA_ARCH_LIST"):
            raise
    if not setup.get("listed") and not setup["gpus"]:
        _program.say(
            f"there is no GPU and no TORCH_CUDA_ARCH_LIST, so this builds for torch's own "
            f"architectures: {' '.join(entries)}; SAGGAR_CUDA_ARCHS names fewer"
        )
    setup["listed"] = True
    # These are what torch makes of such a list.
    flags = []
    for entry in entries:
        number, _, ptx = entry.replace(".", "").partition("+")
        for form in ("sm", "compute") if ptx else ("sm",):
            flags.append(f"-gencode=arch=compute_{number},code={form}_{number}")
    return sorted(flags)


def _link_flags(stock: Callable[..., list[str]], *args: Any, **kwargs: Any) -> list[str]:
    """Supply the libraries of a `load`, whose flags are text for ninja and a shell."""
    flags = stock(*args, **kwargs)
    try:
        words = shlex.split(" ".join(flags))
    except ValueError:
        return flags
    files = _missing_libraries(words, os.environ)
    quoted = {flag: shlex.quote(file).replace("$", "$$") for flag, file in files.items()}
    return [" ".join(quoted.get(word, word) for word in flag.split(" ")) for flag in flags]


def with_libraries(words: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """Return a link command with the file in place of each of the toolkit's missing libraries."""
    files = _missing_libraries(words, env)
    return [files.get(word, word) for word in words]


def _missing_libraries(words: Sequence[str], env: Mapping[str, str]) -> dict[str, str]:
    """Return the file for each flag such as -lcudart that none of a link's folders serves."""
    libraries = _setup().get("libraries") or {}
    folders = env.get("LIBRARY_PATH", "").split(os.pathsep)
    parts = [part for w in words for part in (w.split(",") if w.startswith("-Wl,") else [w])]
    folders += _values("-L", parts)
    return {
        word: libraries[word[2:]]
        for word in words
        if word.startswith("-l")
        and word[2:] in libraries
        and not any(
            os.path.exists(os.path.join(folder, f"lib{word[2:]}{suffix}"))
            for folder in filter(None, folders)
            for suffix in (".so", ".a")
        )
    }


def with_headers(env: Mapping[str, str], commands: str) -> dict[str, str]:
    """Return the commands' environment with the toolkit's other include folders, if it is used.

    Compilers search these variables after every folder that a command or CPATH names. They
    would move such a folder there too, so those are left out.
    """
    setup, settings = _setup(), dict(env)
    if not setup.get("used") or not setup.get("include_dirs"):
        return settings
    named = {*env.get("CPATH", "").split(os.pathsep), *_include_folders(commands)}
    real = {os.path.realpath(folder) for folder in named if folder}
    for folder in setup["include_dirs"]:
        if os.pathsep not in folder and os.path.realpath(folder) not in real:
            for name in ("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"):
                settings[name] = os.pathsep.join(filter(None, [settings.get(name), folder]))
    return settings


def _include_folders(commands: str) -> list[str]:
    """Return the folders that -I names in lines of text for a shell."""
    words = []
    for line in commands.splitlines():
        with contextlib.suppress(ValueError):
            words += shlex.split(line) if "-I" in line else []
    return _values("-I", words)


def _values(flag: str, words: Sequence[str]) -> list[str]:
    pairs = zip(words, [*words[1:], ""])
    return [word[len(flag) :] or after for word, after in pairs if word.startswith(flag)]


def is_in(manifest: str) -> bool:
    """Say whether a manifest of torch's builds with the toolkit."""
    return "toolkit" in _setup() and _setup()["toolkit"] in manifest


def chosen_gpus() -> str:
    """Return text that changes when the GPUs to compile for do."""
    return str(_setup().get("gpus", os.environ.get("SAGGAR_CUDA_ARCHS", "")))
