"""A project in a temporary folder, and what the tests put in it."""

from __future__ import annotations

import functools
import importlib.util
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any, NoReturn

import pytest

ROOT = Path(__file__).resolve().parents[2]
PYTHON = sys.executable
PIP_WHEEL = [PYTHON, "-m", "pip", "wheel", "--disable-pip-version-check", "--no-deps", "-wdist"]
#: Every release before this one is over a year older than that in requirements-test.txt.
OLDEST_NEW_TORCH = (2, 9)
#: A compiler that goes on only once a.cpp and b.cpp are being compiled at the same time.
MEET = """#!/bin/sh
case "$*" in *" -c "*)
  case "$*" in *a.cpp*) touch "$TOP/a.began";; *) touch "$TOP/b.began";; esac
  timeout 100 sh -c 'until [ -e "$TOP/a.began" -a -e "$TOP/b.began" ]; do sleep 0.05; done' || exit
esac
exec g++ "$@"
"""


def missing(what: str) -> NoReturn:
    """End a test for want of something, as the Go tests do."""
    message = f"{os.environ['PYTEST_CURRENT_TEST'].split()[0]} needs {what}"
    if os.environ.get("SAGGAR_TEST_STRICT"):
        pytest.fail(message)
    if os.environ.get("SAGGAR_TEST_SKIPS"):
        with open(os.environ["SAGGAR_TEST_SKIPS"], "a") as skips:
            print(message, file=skips)
    pytest.skip(message)


def need(*modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            missing(f"the Python package {module}")


def python_with_torch(age: str) -> str:
    """Return the interpreter that has the "new" torch, or the "old" one."""
    if age == "new":
        need("torch")
        return PYTHON
    # Debian's is years behind, and a fraction of the size of an old wheel with its CUDA.
    python = os.environ.get("SAGGAR_TEST_OLD_TORCH", "/usr/bin/python3")
    if not OLDEST_NEW_TORCH > torch_version(python) > ():
        missing(f"a torch before {OLDEST_NEW_TORCH} for {python}, as from python3-torch")
    return python


@functools.cache
def torch_version(python: str) -> tuple[int, ...]:
    """Return the first two numbers of an interpreter's torch, or none if it has none."""
    script = "import importlib.metadata as m; print(m.version('torch'))"
    try:
        version = subprocess.check_output([python, "-c", script], stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return ()
    return tuple(map(int, version.split(b".")[:2]))


def module(name: str, value: str = "42", before: str = "") -> str:
    """Return the C or C++ source of a module whose `value` is an expression's."""
    return f"""#include <Python.h>
{before}
static struct PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}"}};
PyMODINIT_FUNC PyInit_{name}(void) {{
  PyObject *module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "value", {value});
  return module;
}}
"""


class Project:
    def __init__(self, folder: Path, program: Path) -> None:
        self.folder, self.program = folder, program
        folder.mkdir()
        passed = ("PIP_", "UV_", "SSL_", "REQUESTS_", "GO")
        self.env = {
            name: value
            for name, value in os.environ.items()
            if name == "HOME" or name.startswith(passed) or name.lower().endswith("_proxy")
        }
        self.env.update(
            PATH=f"{Path(PYTHON).parent}:/usr/bin:/bin",
            PYTHONPATH=str(ROOT / "python"),
            SAGGAR_PROGRAM=str(program),
            SAGGAR_HOME=str(folder.parent / "home"),
            TORCH_EXTENSIONS_DIR=str(folder.parent / "jit"),
            TORCH_NO_COMPILER_WRAPPER="1",
            LC_ALL="C.UTF-8",
        )

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text))
            if text.startswith("#!"):
                path.chmod(0o755)

    def setup(self, extensions: str, command: str = "saggar.build_ext", before: str = "") -> None:
        """Write a setup script. Without a `command`, it knows nothing of Saggar."""
        lines = [
            "import os, saggar" if "saggar" in command + before else "import os",
            "from setuptools import Extension, setup",
            textwrap.dedent(before),
            f"setup(name='demo', version='1', py_modules=[], ext_modules=[{extensions}],",
            f"      cmdclass={{'build_ext': {command}}})" if command else ")",
        ]
        self.write({"setup.py": "\n".join(lines)})

    def start(self, *command: str | Path, **env: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env={**self.env, **env},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *command: str | Path, code: int = 0, **env: str) -> str:
        """Run a command that must exit with `code`, and return all that it printed."""
        process = self.start(*command, **env)
        output = process.communicate()[0]
        assert process.returncode == code, output
        return output

    def saggar_run(self, *command: str | Path, code: int = 0, **env: str) -> str:
        return self.run(self.program, "run", "--", *command, code=code, PYTHONPATH="", **env)

    def build(self, *options: str, code: int = 0, **env: str) -> str:
        return self.run(PYTHON, "setup.py", "build_ext", "--inplace", *options, code=code, **env)

    def value(self, name: str) -> int:
        return int(self.run(PYTHON, "-c", f"import {name}; print({name}.value)"))

    def steps(self) -> list[dict[str, Any]]:
        """Return the steps of the latest build."""
        steps: list[dict[str, Any]] = json.loads(self.run(self.program, "show", "--json"))["steps"]
        return steps

    def results(self) -> list[str]:
        return sorted(f"{step['description']}: {step['result']}" for step in self.steps())

    def builds(self) -> list[dict[str, Any]]:
        log = json.loads(self.run(self.program, "log", "--all", "--json"))
        builds: list[dict[str, Any]] = log["builds"]
        return builds
