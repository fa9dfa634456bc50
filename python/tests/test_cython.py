"""Cython under setuptools: its translations are steps, and give what the stock build does."""

from __future__ import annotations

import shutil
from pathlib import Path

import pytest
from project import PYTHON, Project, need

SOURCES = {
    "a.pyx": '''
        """About a."""
        # distutils: define_macros=SOME=1
        include "part.pxi"
        def f():
            return value
            value + 1
        ''',
    "part.pxi": "value = 41\n",
    "b.pyx": "# distutils: language=c++\nvalue = N\n",
}
SCRIPT = """
from Cython.Build import cythonize
from Cython.Compiler import Options
{}
cythonize(["a.pyx", "b.pyx"], language_level=3, compile_time_env={{"N": 2}})
"""


@pytest.fixture(autouse=True)
def cython() -> None:
    need("Cython")


def take(project: Project, *names: str) -> list[bytes]:
    """Return files, and remove them."""
    contents = [(project.folder / name).read_bytes() for name in names]
    for name in names:
        (project.folder / name).unlink()
    return contents


def test_cythonize_gives_the_stock_files_and_messages(project: Project) -> None:
    settings = "Options.docstrings = False\nOptions.get_directive_defaults()['profile'] = True"
    project.write({**SOURCES, "script.py": SCRIPT.format(settings)})
    printed = project.run(PYTHON, "script.py")
    stock = take(project, "a.c", "b.cpp")
    assert b"Cython Metadata" in stock[0] and "Unreachable code" in printed
    for result in ("ran", "cached"):
        output = project.saggar_run(PYTHON, "script.py")
        assert project.results() == [f"cythonize {name}.pyx: {result}" for name in "ab"]
        assert take(project, "a.c", "b.cpp") == stock
        assert set(printed.splitlines()) <= set(output.splitlines())

    project.write({"part.pxi": "value = nowhere\n"})
    output = project.saggar_run(PYTHON, "script.py", code=1)
    assert "Cython.Compiler.Errors.CompileError: a.pyx" in output
    assert "saggar replay" in output


def test_a_script_that_changes_cython_runs_it_itself(project: Project) -> None:
    patch = "from Cython.Compiler import Naming\nNaming.filetable_cname = 'own_table'"
    project.write({**SOURCES, "script.py": SCRIPT.format(patch)})
    output = project.saggar_run(PYTHON, "script.py")
    assert "the script has changed Cython.Compiler.Naming.filetable_cname" in output
    assert b"own_table[]" in take(project, "a.c")[0]


def test_a_change_inside_one_of_cythons_objects_is_noticed(project: Project) -> None:
    patch = (
        "from Cython.Compiler import Builtin\n"
        "Builtin.builtin_scope.lookup('len').all_alternatives()[0].cname = 'own_length'"
    )
    project.write({**SOURCES, "b.pyx": "def f(x): return len(x)\n"})
    project.write({"script.py": SCRIPT.format(patch)})
    output = project.saggar_run(PYTHON, "script.py")
    assert "the script has changed one of Cython's objects" in output
    assert b"own_length(" in take(project, "b.c")[0]


@pytest.mark.parametrize("command", ["", "old_build_ext"])
def test_build_ext_is_reused_in_an_installers_next_folders(project: Project, command: str) -> None:
    project.write({"m.pyx": 'cdef extern from "n.h":\n    int N\nvalue = N\n'})
    project.setup(
        "Extension('m', ['m.pyx'], include_dirs=[os.environ['HEADERS']])",
        command,
        before="from Cython.Distutils.old_build_ext import old_build_ext" if command else "",
    )
    original, path = project.folder, project.env["PATH"]
    for name, result in (("a", "ran"), ("b", "cached")):
        project.folder = Path(shutil.copytree(original, original.parent / f"pip-req-build-{name}"))
        environment = original.parent / f"pip-build-env-{name}"
        environment.mkdir()
        (environment / "n.h").write_text("#define N 5\n")
        project.env.update(PATH=f"{environment}/bin:{path}", HEADERS=str(environment), CFLAGS="-O0")
        project.saggar_run(PYTHON, "setup.py", "build_ext", "--build-lib=.")
        steps = ["compile m.c", "cythonize m.pyx", "link m"]
        assert project.results() == [f"{step}: {result}" for step in steps]
        assert project.value("m") == 5
