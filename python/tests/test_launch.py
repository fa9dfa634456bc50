"""The compilers that Python starts itself, under saggar run and once it is enabled."""

from __future__ import annotations

import json
import shutil
import sysconfig
from pathlib import Path

from project import PIP_WHEEL, PYTHON, Project, module

SCRIPT = """
import multiprocessing, os, shutil, subprocess, sys
ended = subprocess.run(["gcc", "-Wall", "-c", "a.c"], capture_output=True, text=True)
print(ended.args, ended.returncode, repr(ended.stdout), repr(ended.stderr), shutil.which("gcc"))
subprocess.check_call("gcc -c b.c && echo shell", shell=True)
subprocess.check_call([shutil.which("cc"), "-c", "../c.c"], cwd="sub")
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(os.system, ["cc -c d.c"]))
print("has it:", subprocess.call(["gcc", "-c", "probe.c"], stderr=subprocess.DEVNULL) == 0)
try:
    subprocess.call(["absent-gcc", "-c", "a.c"])
except FileNotFoundError as error:
    print(error)
"""


def test_a_scripts_own_calls(project: Project) -> None:
    project.write({"a.c": "static int unused;\n", "b.c": "", "c.c": "", "d.c": "", "sub/keep": ""})
    project.write({"probe.c": "#include <absent.h>\n", "build.py": SCRIPT})
    stock = project.run(PYTHON, "-u", "build.py")
    for result in ("ran", "cached"):
        output = project.saggar_run(PYTHON, "-u", "build.py")
        assert [line for line in output.splitlines() if not line.startswith("saggar: ")] == (
            stock.splitlines()
        )
        assert "failed" not in output.splitlines()[-1]
        expected = [f"compile {name}.c: {result}" for name in ("../c", "a", "b", "d")]
        assert project.results() == [*expected, "compile probe.c: ran"]
    assert [build["failed"] for build in project.builds()] == [0, 0]


def test_build_clib_and_the_database(project: Project) -> None:
    project.write({"a.c": module("a", "seven()", "int seven(void);")})
    project.write({"seven.c": "int seven(void) { return 7; }\n"})
    project.write(
        {
            "setup.py": """
            from setuptools import Extension, setup
            setup(name='demo', version='1', py_modules=[], ext_modules=[Extension('a', ['a.c'])],
                  libraries=[('seven', {'sources': ['seven.c']})])
            """
        }
    )
    assert "no compile of this folder" in project.run(project.program, "tool", "compdb", code=1)
    for result in ("ran", "cached"):
        shutil.rmtree(project.folder / "build", ignore_errors=True)
        project.saggar_run(*PIP_WHEEL, "--no-build-isolation", ".")
        steps = ["compile a.c", "compile seven.c", "link a"]
        assert project.results() == [f"{step}: {result}" for step in steps]

    entries = json.loads(project.run(project.program, "tool", "compdb"))
    assert [entry["file"] for entry in entries] == [
        str(project.folder / name) for name in ("a.c", "seven.c")
    ]
    for entry in entries:
        assert "/saggar/" not in entry["command"]
        project.run("sh", "-c", f"cd {entry['directory']} && {entry['command']} -fsyntax-only")


def test_generated_code_serves_another_folder(project: Project) -> None:
    """These build as torch.compile and Triton do."""
    project.write(
        {
            "triton/__init__.py": "",
            "triton/runtime/build.py": """
            import subprocess, tempfile
            def build():
                with tempfile.TemporaryDirectory() as a, tempfile.TemporaryDirectory() as b:
                    open(a + "/m.c", "w").write("int m;")
                    subprocess.check_call(["gcc", a + "/m.c", "-shared", "-o", b + "/m.so"])
            """,
            "jit.py": """
            import os, subprocess, triton.runtime.build
            triton.runtime.build.build()
            top = os.environ["TORCHINDUCTOR_CACHE_DIR"]
            os.makedirs(top + "/ab/tmp")
            for name, text in {"k": "int k;", "where": "const char *where = __FILE__;"}.items():
                open(f"{top}/ab/{name}.c", "w").write(text)
                command = ["gcc", f"{top}/ab/{name}.c", "-shared", "-o", f"{top}/ab/{name}.so"]
                subprocess.check_call(command, cwd=top + "/ab/tmp")
            assert top.encode() in open(top + "/ab/where.so", "rb").read()
            """,
        }
    )
    for name, results in (("one", ["ran"] * 3), ("two", ["cached", "cached", "ran"])):
        project.saggar_run(PYTHON, "jit.py", TORCHINDUCTOR_CACHE_DIR=str(project.folder / name))
        assert [step["result"] for step in project.steps()] == results


def test_enable_in_a_running_process(project: Project) -> None:
    project.write({"a.c": module("a"), "b.c": "", "Makefile": "b.o:\n"})
    project.setup("Extension('a', ['a.c'])", command="")
    script = f"""if True:
        import saggar, subprocess
        saggar.enable(); saggar.enable()
        subprocess.check_call(["make"])
        subprocess.check_call([{PYTHON!r}, "setup.py", "build_ext"])
    """
    project.run(PYTHON, "-c", script)
    assert [build["ran"] for build in project.builds()] == [2, 1]


def test_enable_and_disable_an_environment(project: Project) -> None:
    del project.env["PYTHONPATH"], project.env["SAGGAR_PROGRAM"]
    project.run(PYTHON, "-m", "venv", "--without-pip", "é env")
    programs = project.folder / "é env" / "bin"
    python, program = programs / "python", Path(shutil.copy(project.program, programs))
    (packages,) = project.folder.glob("é env/lib/*/site-packages")
    (packages / "pip.pth").write_text(sysconfig.get_path("purelib"))
    project.write({"a.c": module("a"), "b.c": ""})
    project.write({"pyproject.toml": "[build-system]\nrequires = ['setuptools']\n"})
    project.setup("Extension('a', ['a.c'])", command="")
    state = "import os, sys; print(sorted(sys.modules), len(sys.meta_path), os.system)"
    before, files = project.run(python, "-c", state), sorted(packages.rglob("*"))

    for _ in range(2):
        assert str(python) in project.run(program, "enable")
    project.run(python, "-c", "import subprocess")
    assert not Path(project.env["SAGGAR_HOME"]).exists()
    early = "import os, subprocess as s; env = dict(os.environ); s.call('true')"
    project.run(python, "-c", f"{early}; s.check_call(['cc', '-c', 'b.c'], env=env)")
    assert project.results() == ["compile b.c: ran"]
    project.run(python, "-c", "import os; os.system('cc -c b.c')")
    assert project.results() == ["compile b.c: cached"]
    project.run(python, *PIP_WHEEL[1:], ".")
    assert project.results() == ["compile a.c: ran", "link a: ran"]

    program.unlink()
    assert project.run(python, "-c", state) == before
    assert "no longer" in project.run(project.program, "disable", "--python", python)
    assert sorted(packages.rglob("*")) == files
    assert "was not found" in project.run(project.program, "enable", "--python=absent", code=1)


def test_an_import_while_another_thread_activates(project: Project) -> None:
    script = """
        import faulthandler, importlib.util, os, subprocess, threading
        from saggar import _enable
        faulthandler.dump_traceback_later(60, exit=True)
        os.mkfifo("started"); os.chmod("announcing", 0o755)
        _enable.stand_by(b"./announcing")
        thread = threading.Thread(target=subprocess.call, args=["true"])
        thread.start()
        open("started").read()
        importlib.util.find_spec("mesonpy")
        thread.join()
        print("SAGGAR_RUN_NINJA" in os.environ)
        """
    program = f'#!/bin/sh\necho >started\nexec "{project.program}" "$@"\n'
    project.write({"script.py": script, "announcing": program})
    assert project.run(PYTHON, "script.py").strip() == "True"
