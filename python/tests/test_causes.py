"""What ends a script under saggar run is reported, with its cause, and is on record."""

from __future__ import annotations

import json
import os
import pty
import shutil
import subprocess

import pytest
from project import PIP_WHEEL, PYTHON, Project, missing, module, need


def summary(output: str) -> str:
    return "saggar: " + output.rpartition("\nsaggar: ")[2]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("\nraise ValueError('its own')", "failed\n  ValueError: its own\n  from setup.py:2"),
        ("import sys; sys.exit('needs a GPU')", "script failed\n  needs a GPU"),
    ],
)
def test_an_error_that_pip_buries_gets_no_guess(
    project: Project, script: str, expected: str
) -> None:
    project.write({"setup.py": script, "pyproject.toml": ""})
    last = summary(project.saggar_run(*PIP_WHEEL, "--no-build-isolation", ".", code=1))
    assert expected in last
    assert "cause:" not in last
    assert project.run(project.program, "show").endswith(last)


def test_cmakes_error_under_a_script(project: Project) -> None:
    if shutil.which("cmake", path=project.env["PATH"]) is None:
        missing("cmake")
    lists = "cmake_minimum_required(VERSION 3.18)\nproject(p NONE)\nadd_subdirectory(extern/fmt)\n"
    project.write({"CMakeLists.txt": lists, ".gitmodules": "path = extern/fmt\n", ".git/HEAD": ""})
    project.write({"setup.py": "import subprocess\nsubprocess.check_call(['cmake', '-Bbuild'])"})
    (project.folder / "extern/fmt").mkdir(parents=True)
    output = project.saggar_run(PYTHON, "setup.py", code=1)
    assert output.count("CMake Error at CMakeLists.txt:3") == 1
    assert "but cmake did\n  CMakeLists.txt:3: error: " in summary(output)
    assert output.endswith("remedy: git submodule update --init --recursive\n")
    (failure,) = json.loads(project.run(project.program, "show", "--json"))["failures"]
    assert (failure["subject"], failure["known_cause"]) == ("cmake", "empty-submodule")


def test_mesons_error(project: Project) -> None:
    need("mesonbuild")
    project.write({"meson.build": "project('p')\nfind_program('swig-of-nobody')\n"})
    last = summary(project.saggar_run("meson", "setup", "build", code=1))
    assert "meson.build:2: error: Program 'swig-of-nobody' not found" in last
    assert "cause:  swig-of-nobody is not on PATH" in last


def test_a_command_that_the_script_survives_is_not_blamed(project: Project) -> None:
    script = "import subprocess\nsubprocess.call('nowhere-to-be-found', shell=True)\n1 / 0\n"
    project.write({"setup.py": script})
    last = summary(project.saggar_run(PYTHON, "setup.py", code=1))
    assert "ZeroDivisionError" in last
    assert "nowhere" not in last


def test_a_scripts_commands_keep_their_terminal(project: Project) -> None:
    script = "import subprocess\nsubprocess.check_call('test -t 2 && echo seen >&2', shell=True)"
    project.write({"setup.py": script})
    ours, theirs = pty.openpty()
    command = [str(project.program), "run", PYTHON, "setup.py"]
    subprocess.run(command, cwd=project.folder, env=project.env, stderr=theirs, check=True)
    assert os.read(ours, 100) == b"seen\r\n"
    os.close(ours)
    os.close(theirs)


def test_an_import_that_fails_after_the_build(project: Project) -> None:
    project.write({"a.c": module("a", "helper()", "int helper(void);")})
    project.write({"src/helper.c": "int helper(void) { return 1; }\n"})
    project.setup("Extension('a', ['a.c'])", command="")
    project.saggar_run(PYTHON, "setup.py", "build_ext")
    assert [len(step["warnings"]) for step in project.steps()] == [0, 1]
    assert "needs helper" in project.run(project.program, "show")

    assert "build_ext --inplace" in project.saggar_run(PYTHON, "-c", "import a", code=1)
    project.saggar_run(PYTHON, "setup.py", "build_ext", "--inplace")
    last = summary(project.saggar_run(PYTHON, "-c", "import a", code=1))
    assert "cause:  nothing that was linked defines helper; src/helper.c does" in last
    assert "setup.py" not in last


def test_a_library_that_the_loader_does_not_find(project: Project) -> None:
    project.write(
        {"a.c": module("a", "leaf()", "int leaf(void);"), "lib/leaf.c": "int leaf() { return 3; }"}
    )
    project.run("cc", "-shared", "lib/leaf.c", "-o", "lib/libleaf.so")
    project.setup("Extension('a', ['a.c'], libraries=['leaf'], library_dirs=['lib'])", command="")
    project.saggar_run(PYTHON, "setup.py", "build_ext", "--inplace")
    output = project.saggar_run(PYTHON, "-c", "import a", code=1)
    folder = output.rpartition("remedy: set LD_LIBRARY_PATH=")[2].partition(",")[0]
    project.run(PYTHON, "-c", "import a", LD_LIBRARY_PATH=folder)


@pytest.mark.parametrize(("message", "blamed"), [("Shapes is needed", True), ("no GPU", False)])
def test_pkg_config_is_blamed_if_the_script_names_its_package(
    project: Project, message: str, blamed: bool
) -> None:
    if shutil.which("pkg-config", path=project.env["PATH"]) is None:
        missing("pkg-config")
    ask = "import subprocess, sys\nsubprocess.call(['pkg-config', '--libs', 'shapes'])\n"
    project.write({"setup.py": f"{ask}sys.exit({message!r})\n", "out/shapes.pc": ""})
    last = summary(project.saggar_run(PYTHON, "setup.py", code=1))
    assert (f"set PKG_CONFIG_PATH={project.folder / 'out'}\n" in last) == blamed
    assert (message in last) != blamed


def test_a_source_that_cython_has_not_made(project: Project) -> None:
    need("Cython")
    project.write({"src/a.pyx": ""})
    project.setup("Extension('a', ['src/a.cpp'])", command="")
    output = project.saggar_run(PYTHON, "setup.py", "build_ext", code=1)
    assert f"remedy: run {PYTHON} -m cython src/a.pyx --cplus\n" in output
