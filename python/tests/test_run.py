"""saggar run, on projects that know nothing of Saggar."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from project import PIP_WHEEL, PYTHON, Project, missing, module, need


def build_system(backend: str, *requirements: str) -> str:
    return (
        f"[build-system]\nrequires = {list(requirements)}\nbuild-backend = '{backend}'\n"
        "[project]\nname = 'demo'\nversion = '1'\n"
    )


def wheel_command(installer: str) -> list[str]:
    if installer.startswith("uv"):
        need("uv")
        command = ["uv", "build", "--wheel", "--python", PYTHON]
    else:
        command = PIP_WHEEL
    return [*command, *installer.split()[1:], "."]


def assert_second_folder_is_cached(project: Project, command: list[str]) -> None:
    shutil.copytree(project.folder, project.folder.with_name("elsewhere"))
    for result in ("ran", "cached"):
        output = project.saggar_run(*command)
        assert "saggar: warning" not in output
        assert "saggar: [2/2] " in output
        steps = [step for step in project.steps() if "CMakeScratch" not in step["cwd"]]
        assert [step["result"] for step in steps] == [result] * 2
        project.folder = project.folder.with_name("elsewhere")
    assert [build["args"][1] for build in project.builds()] == ["run", "run"]


@pytest.mark.parametrize(
    "installer", ["pip", "pip --no-build-isolation", "uv", "uv --no-build-isolation"]
)
def test_installers(project: Project, installer: str) -> None:
    system = build_system("setuptools.build_meta", "setuptools", "ninja")
    project.write({"a.c": module("a"), "pyproject.toml": system})
    isolated = "--no-build-isolation" not in installer
    project.setup(
        "Extension('a', ['a.c'])",
        command="",
        before=f"""
        import importlib.util, shutil
        assert (importlib.util.find_spec('pytest') is None) == {isolated}, 'isolation changed'
        assert shutil.which('ninja').startswith(os.environ['SAGGAR_HOME'])
        """,
    )
    assert_second_folder_is_cached(project, wheel_command(installer))


CMAKE = """
cmake_minimum_required(VERSION 3.18)
project(demo C)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
python_add_library(a MODULE WITH_SOABI a.c)
install(TARGETS a DESTINATION .)
"""
MESON = """
project('demo', 'c')
import('python').find_installation(pure: false).extension_module('a', 'a.c', install: true)
"""


@pytest.mark.parametrize(
    ("backend", "package", "debug"),
    [
        ("scikit_build_core.build", "scikit_build_core", "cmake.build-type=Debug"),
        ("mesonpy", "mesonpy", "setup-args=-Dbuildtype=debug"),
    ],
)
def test_backends_that_run_ninja(project: Project, backend: str, package: str, debug: str) -> None:
    need(package, "ninja")
    project.write({"a.c": module("a"), "CMakeLists.txt": CMAKE, "meson.build": MESON})
    project.write({"pyproject.toml": build_system(backend)})
    command = wheel_command("pip --no-build-isolation")
    assert_second_folder_is_cached(project, command)
    project.saggar_run(*command, f"--config-settings={debug}")
    assert {bool(s["roots"]) for s in project.steps() if "CMakeScratch" not in s["cwd"]} == {False}


def test_cmakes_ninja_outlasts_the_command_and_the_program(project: Project) -> None:
    if shutil.which("cmake", path=project.env["PATH"]) is None:
        missing("cmake")
    project.write({"a.c": module("a"), "CMakeLists.txt": CMAKE})
    passing = Path(shutil.copy(project.program, project.folder))
    project.run(passing, "run", "cmake", "-Bbuild")
    passing.unlink()
    project.run("cmake", "--build", "build")
    assert [step["kind"] for step in project.steps()] == ["compile", "link"]


def test_the_summary_comes_last(project: Project) -> None:
    project.write({"a.c": "int x = undeclared;\n"})
    project.setup("Extension('a', ['a.c'])", command="")
    output = project.saggar_run(*wheel_command("pip --no-build-isolation"), code=1)
    after_pip = output.rpartition("ERROR: Failed")[2]
    assert "a.c:1:9" in after_pip
    assert "saggar replay " in after_pip.splitlines()[-1]
    assert project.builds()[0]["exit_code"] == 1


@pytest.mark.parametrize(
    ("line", "remedy"),
    [("import torch", "--no-build-isolation"), ("raise ValueError('a cause of its own')", "")],
)
def test_a_script_that_fails_before_any_step(project: Project, line: str, remedy: str) -> None:
    project.write({"setup.py": line})
    after_pip = project.saggar_run(*wheel_command("pip"), code=1).rpartition("note: ")[2]
    assert ("saggar: no step failed" in after_pip) == bool(remedy)
    assert after_pip.rstrip().endswith(remedy)


def test_an_exception_that_the_command_survives_is_not_explained(project: Project) -> None:
    script = f"import subprocess; subprocess.run([{PYTHON!r}, '-c', 'import torch'])"
    project.write({"torch.py": "raise ImportError('undefined symbol: _ZN3c104warnEi')"})
    assert "saggar:" not in project.saggar_run(PYTHON, "-c", script)
    output = project.saggar_run(PYTHON, "-c", f"{script}.check_returncode()", code=1)
    assert "cause:  no library defines c10::warn(int)" in output


def test_a_library_without_its_plain_name(project: Project) -> None:
    project.write({"a.c": module("a"), "cudart.c": "", "cu da/lib/keep": ""})
    project.run("cc", "-shared", "cudart.c", "-o", "cu da/lib/libcudart.so.13")
    project.setup("Extension('a', ['a.c'], libraries=['cudart'], library_dirs=['cu da/lib'])", "")
    output = project.saggar_run(PYTHON, "setup.py", "build_ext", code=1)
    project.run("sh", "-c", output.rpartition("remedy: ")[2].splitlines()[0])
    project.saggar_run(PYTHON, "setup.py", "build_ext")
    assert project.results() == ["link a: ran"]


def test_verify_and_bundle_after_a_setup_script(project: Project) -> None:
    project.write({"a.c": module("a", before="const char *built = __TIME__;")})
    project.setup("Extension('a', ['a.c'])", command="")
    assert "build the extensions first" in project.run(project.program, "verify", code=1)
    project.saggar_run(PYTHON, "setup.py", "build_ext")
    listing = project.run(project.program, "bundle", "a.c", "-o", "bug.tar.gz")
    assert re.findall(r"yours +(.*)", listing) == [str(project.folder / "a.c")]
    findings = project.run(project.program, "verify", code=1)
    assert re.search(r"Cause: build/temp\S+/a\.o\n.*\n  trigger  time", findings)

    project.saggar_run(PYTHON, "setup.py", "build_ext", "--build-temp=build/temp.other")
    assert "\n  build/temp.other/.saggar/" in project.run(project.program, "verify", code=1)


def test_a_warning_about_a_module_gets_past_pip(project: Project) -> None:
    project.write({"a.c": module("a", "absent()", "int absent(void);")})
    project.setup("Extension('a', ['a.c'])", command="")
    output = project.saggar_run(*wheel_command("pip --no-build-isolation"))
    assert output.count("needs absent, which nothing that it loads defines") == 1


def test_the_users_sitecustomize_still_runs(project: Project) -> None:
    project.write({"site/sitecustomize.py": "mine = True\n"})
    script = "import sitecustomize, sys; print(sitecustomize.mine, sys.path)"
    plain = project.run(PYTHON, "-c", script, PYTHONPATH="site")
    assert project.run(project.program, "run", PYTHON, "-c", script, PYTHONPATH="site") == plain


def test_exit_codes(project: Project) -> None:
    assert project.saggar_run("sh", "-c", "echo out; exit 7", code=7) == "out\n"
    assert "absent: command not found" in project.saggar_run("absent", code=127)
    project.saggar_run("sh", "-c", "kill -SEGV $$", code=128 + signal.SIGSEGV)
    assert "give a command" in project.saggar_run(code=1)


def test_an_unusable_home_costs_one_line(project: Project) -> None:
    output = project.saggar_run("echo", "out", SAGGAR_HOME=f"{os.devnull}/home")
    assert output.startswith("saggar: the command runs without Saggar")
    assert output.splitlines()[1:] == ["out"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("handler", ["signal.SIG_DFL", "lambda *_: exit(3)"])
def test_signals_pass_through(project: Project, number: int, handler: str) -> None:
    script = (
        f"import signal; signal.signal({number:d}, {handler}); print(flush=True); signal.pause()"
    )
    with subprocess.Popen(
        [project.program, "run", PYTHON, "-c", script],
        env=project.env,
        stdout=subprocess.PIPE,
        start_new_session=True,
        # A shell starts its background jobs with the interrupt ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout is not None
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(60) == (-number if "SIG_DFL" in handler else 3)
