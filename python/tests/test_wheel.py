"""The wheel, built from the source distribution and installed on its own."""

from __future__ import annotations

import os
import sysconfig

from project import PYTHON, ROOT, Project, module, need


def test_the_wheel_is_all_that_is_needed(project: Project) -> None:
    need("hatchling", "uv")
    del project.env["PYTHONPATH"], project.env["SAGGAR_PROGRAM"]
    build = ["build", "--no-build-isolation", "--python", PYTHON, "--out-dir=dist", str(ROOT)]
    # Untrimmed, the dependencies are those that Go has compiled for the other tests.
    project.run(PYTHON, "-m", "uv", *build, PATH=os.environ["PATH"], GOFLAGS="-trimpath=false")
    (wheel,) = project.folder.glob("dist/*.whl")
    version = project.run(project.program, "--version").split()[-1]
    assert wheel.name.startswith(f"saggar-{version}-py3-none-manylinux")

    project.run(PYTHON, "-m", "venv", "--without-pip", "env")
    programs = project.folder / "env" / "bin"
    before = set(programs.iterdir())
    project.run(PYTHON, "-m", "pip", "--python", programs / "python", "install", wheel)
    assert set(programs.iterdir()) - before == {programs / "saggar"}
    assert (programs / "saggar").read_bytes().startswith(b"\x7fELF")
    assert list(project.folder.glob("env/lib/*/site-packages/saggar/py.typed"))
    assert not list(project.folder.glob("env/lib/*/site-packages/*.pth"))

    # The environment is not active, so the package has to find its own program.
    assert version in project.run(programs / "python", "-m", "saggar", "--version")
    project.write({"a.c": module("a")})
    project.setup("Extension('a', ['a.c'])")
    setuptools = sysconfig.get_path("purelib")
    project.run(programs / "python", "setup.py", "build_ext", "-i", PYTHONPATH=setuptools)
    assert project.results() == ["compile a.c: ran", "link a: ran"]
