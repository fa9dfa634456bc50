"""saggar.BuildExtension, load and load_inline, on a new torch and an old one."""

from __future__ import annotations

import json
import os
import shutil
import signal
import textwrap
import time
from pathlib import Path

import pytest
from project import MEET, PYTHON, Project, module, python_with_torch

both_versions = pytest.mark.parametrize("age", ["new", "old"])

RECORDER = f"""#!{PYTHON} -IS
import json, os, sys
arguments = sys.argv[1:]
if "-o" not in arguments:
    if "nvcc" in sys.argv[0]:
        sys.exit(print("Cuda compilation tools, release", os.environ.get("RELEASE")))
    os.execvp("g++", ["g++", *arguments])
open(arguments[arguments.index("-o") + 1], "w").close()
with open(os.environ["LOG"], "a") as log:
    print(json.dumps([os.getcwd(), *sys.argv]), file=log)
"""

EXTENSIONS = """
import os, sys, torch, saggar
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension
if os.environ["BUILDER"] == "saggar":
    BuildExtension = saggar.BuildExtension
use_ninja = os.environ["USE_NINJA"] == "True"
extensions = [
    CppExtension("pkg.one", ["one.cpp", "sub/shared.cpp"], define_macros=[("TEXT", '"a b"')],
                 include_dirs=["include"], extra_link_args=["-s"], libraries=["m"]),
    CppExtension("two", ["two.c", "sub/shared.cpp"], py_limited_api=True, undef_macros=["NDEBUG"],
                 extra_compile_args={"cxx": ["-O1"]}),
]
# A torch without CUDA has the same code for it, and this is all that holds that back.
os.environ["RELEASE"] = torch.version.cuda = torch.version.cuda or "11.8"
torch.utils.cpp_extension.CUDA_HOME = os.environ["CUDA_HOME"]
extensions.append(CUDAExtension("three", ["one.cpp", "kernel.cu"], dlink=use_ninja,
                                extra_compile_args={"cxx": [], "nvcc": ["-lineinfo"]}))
setup(name="demo", py_modules=[], ext_modules=extensions,
      cmdclass={"build_ext": BuildExtension.with_options(use_ninja=use_ninja)})
"""


@both_versions
@pytest.mark.parametrize("use_ninja", [True, False])
def test_commands_are_the_stock_builds(project: Project, age: str, use_ninja: bool) -> None:
    python = python_with_torch(age)
    project.write(dict.fromkeys(["one.cpp", "two.c", "sub/shared.cpp", "kernel.cu"], ""))
    project.write({"setup.py": EXTENSIONS, "record": RECORDER, "cuda/bin/nvcc": RECORDER})
    recorder = str(project.folder / "record")
    project.env.update(
        CC=recorder,
        CXX=recorder,
        LDSHARED=f"{recorder} -shared",
        CUDA_HOME=str(project.folder / "cuda"),
        TORCH_CUDA_ARCH_LIST="7.5;8.0+PTX",
        USE_NINJA=str(use_ninja),
    )

    def commands(builder: str) -> list[list[str]]:
        log = project.folder / f"{builder}.log"
        project.run(python, "setup.py", "build_ext", "--debug", BUILDER=builder, LOG=str(log))
        shutil.rmtree(project.folder / "build")
        return sorted(json.loads(line) for line in log.read_text().splitlines())

    stock = commands("stock")
    assert project.builds() == []
    assert commands("saggar") == stock
    assert len(project.steps()) == len(stock) == (10 if use_ninja else 9)


@both_versions
def test_build_extension_needs_no_ninja(project: Project, age: str) -> None:
    python = python_with_torch(age)
    source = module("a", "N", '#include "n.h"')
    project.write({"a.cpp": source, "n.h": "#define N 1\n", "bin/ninja": "#!/bin/sh\nexit 1\n"})
    project.setup(
        "CppExtension('a', ['a.cpp'], depends=['n.h'])",
        "saggar.BuildExtension.with_options(no_python_abi_suffix=True)",
        "from torch.utils.cpp_extension import CppExtension",
    )
    project.env["PATH"] = f"{project.folder}/bin:{project.env['PATH']}"
    output = project.run(python, "setup.py", "build_ext", "--inplace")
    assert "saggar: warning" not in output
    assert "Falling back" not in output
    assert [step["known"] for step in project.steps()] == [True, True]
    assert (project.folder / "a.so").exists()
    assert project.run(python, "-c", "import torch, a; print('=', a.value)").endswith("= 1\n")


def test_only_an_installers_process_has_its_collector_changed(project: Project) -> None:
    script = "import gc, torch.utils.cpp_extension; print(gc.get_freeze_count() > 10000)"
    python = python_with_torch("old")
    assert project.saggar_run(python, "-c", script).endswith("False\n")
    backend = "import setuptools.build_meta"
    assert project.saggar_run(python, "-c", f"{backend}; {script}").endswith("True\n")


RANKS = """
import os, sys, torch, saggar
load_inline, ranks = saggar.load_inline, []
source = open("a.cpp").read()
if "no_implicit_headers" in load_inline.__wrapped__.__code__.co_varnames:
    load = lambda: load_inline("a", source, no_implicit_headers=True)
else:
    load = lambda: saggar.load("a", "a.cpp")
for rank in range(8):
    ranks.append(os.fork())
    if not ranks[-1]:
        os._exit(load().value)
print([os.waitstatus_to_exitcode(os.waitpid(rank, 0)[1]) for rank in ranks])
"""


@both_versions
def test_of_eight_ranks_one_compiles(project: Project, age: str) -> None:
    python = python_with_torch(age)
    # An old torch would wait for ever on this file.
    project.write({"a.cpp": module("a"), "ranks.py": RANKS, "../jit/a/lock": ""})
    assert project.run(python, "ranks.py").endswith(f"{[42] * 8}\n")
    builds = project.builds()
    assert (sum(b["ran"] for b in builds), sum(b["cached"] for b in builds)) == (2, 0)


@both_versions
def test_a_killed_load_leaves_no_lock(project: Project, age: str) -> None:
    python = python_with_torch(age)
    slow = '#!/bin/sh\ncase "$*" in *-c*) touch "$STARTED"; sleep 600;; esac\nexec g++ "$@"\n'
    project.write({"a.cpp": module("a"), "slow": slow})
    script = "from torch.utils.cpp_extension import load; print(load('a', 'a.cpp').value)"
    started = project.folder / "started"
    command: list[str | Path] = [project.program, "run", python, "-c", script]
    with project.start(*command, CXX=f"{project.folder}/slow", STARTED=str(started)) as process:
        while not started.exists():
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
    assert "42" in project.run(*command).splitlines()


@both_versions
def test_load_takes_sources_of_one_name(project: Project, age: str) -> None:
    project.write({"a/x.cpp": module("x", "b()", "int b();"), "b/x.cpp": "int b() { return 7; }"})
    script = "import saggar; print('=', saggar.load('x', ['a/x.cpp', 'b/x.cpp']).value)"
    assert project.run(python_with_torch(age), "-c", script).endswith("= 7\n")


@both_versions
def test_a_failed_load_is_not_followed_by_an_old_module(project: Project, age: str) -> None:
    script = """
        import os, pathlib, saggar
        def load(header, stock=saggar.load):
            pathlib.Path("n.h").write_text(header)
            try:
                return stock("a", "a.cpp").value
            except saggar.BuildError:
                return "fails"
        if os.fork() == 0:
            os._exit(load("#define N 1"))
        earlier = os.waitstatus_to_exitcode(os.wait()[1])
        print(earlier, load("#error"), load("#error"), load("#define N 2"))
    """
    project.write({"a.cpp": module("a", "N", '#include "n.h"'), "x.py": script})
    assert project.run(python_with_torch(age), "x.py").endswith("1 fails fails 2\n")


TWO = "CppExtension('a', ['a.cpp']), CppExtension('b', ['b.cpp'])"
IMPORTS = "from torch.utils.cpp_extension import BuildExtension, CppExtension\n"


@both_versions
def test_extensions_compile_side_by_side(project: Project, age: str) -> None:
    project.write({"a.cpp": "", "b.cpp": "", "meet": MEET})
    project.setup(TWO, "BuildExtension", IMPORTS)
    project.env.update(CXX=str(project.folder / "meet"), MAX_JOBS="2", TOP=str(project.folder))
    project.saggar_run(python_with_torch(age), "setup.py", "build_ext")
    assert len(project.steps()) == 4


def test_a_scripts_own_manifest_may_have_relative_paths(project: Project) -> None:
    own_manifest = """
        import torch.utils.cpp_extension as torch
        def write(path, objects, **others):
            with open(path, "w") as file:
                file.write("rule c\\n command = c++ -fPIC -c $in -o $out\\n")
                file.write(f"build {os.path.basename(objects[0])}: c ../../own.cpp\\n")
        torch._write_ninja_file = write
    """
    project.write({"own.cpp": 'extern "C" const char own[] = "from own.cpp";'})
    project.setup(TWO, "BuildExtension", IMPORTS + textwrap.dedent(own_manifest))
    project.saggar_run(python_with_torch("old"), "setup.py", "build_ext")
    modules = [path.read_bytes() for path in project.folder.glob("build/lib*/*.so")]
    assert [b"from own.cpp" in content for content in modules] == [True, True]


def test_load_follows_system_headers_and_explains_failures(project: Project) -> None:
    script = """
        import inspect, pathlib, saggar
        from torch.utils import cpp_extension as stock
        assert inspect.signature(saggar.load) == inspect.signature(stock.load)
        def load(header):
            pathlib.Path("system/n.h").write_text(header)
            stock.JIT_EXTENSION_VERSIONER.entries.clear()
            # torch passes its own headers in this way, which keeps them out of the depfile.
            return saggar.load("a", "a.cpp", [f"-isystem {pathlib.Path('system').absolute()}"])
        print(load("#define N 1").value)
        try:
            load("#error another torch")
        except saggar.BuildError as error:
            assert isinstance(error, RuntimeError)
            print(error.step, error.first_error, error.replay, sep="\\n")
        assert stock._run_ninja_build.__module__ == stock.__name__
    """
    project.write({"a.cpp": module("a", "N", "#include <n.h>"), "system/n.h": "", "x.py": script})
    value, step, first_error, replay = project.run(python_with_torch("new"), "x.py").splitlines()[
        -4:
    ]
    assert (value, step) == ("1", "a.o")
    assert first_error.endswith("error: #error another torch")
    assert replay.startswith("saggar replay ")
