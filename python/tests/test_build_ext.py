"""saggar.build_ext, with plain setuptools, pybind11 and Cython."""

from __future__ import annotations

import shutil
import zipfile

import pytest
from project import PIP_WHEEL, PYTHON, ROOT, Project, module, need


def two_extensions(project: Project) -> None:
    project.write(
        {
            "a.c": module("a", "shared()", "int shared(void);"),
            "b.c": module("b", "shared()", "int shared(void);"),
            "lib/shared.c": '#include "base.h"\nint shared(void) { return BASE + N; }\n',
            "lib/base.h": "#define BASE 10\n",
            "notes.txt": "",
        }
    )
    project.setup(
        "Extension('a', ['a.c', 'lib/shared.c'], define_macros=[('N', '1')]),"
        "Extension('b', ['b.c', os.path.abspath('lib/shared.c')], define_macros=[('N', '2')],"
        "          depends=['notes.txt'])"
    )


def test_headers_and_depends_decide_what_is_rebuilt(project: Project) -> None:
    two_extensions(project)
    assert "warning" not in project.build()
    assert (project.value("a"), project.value("b")) == (11, 12)
    assert len(project.builds()) == 1
    assert [step["known"] for step in project.steps()] == [True] * 6

    project.build()
    assert project.steps() == []

    # The stock build would miss a header that `depends` does not name.
    project.write({"lib/base.h": "#define BASE 20\n"})
    project.build()
    assert (project.value("a"), project.value("b")) == (21, 22)

    project.write({"notes.txt": "changed"})
    project.build()
    assert [result.partition(":")[0] for result in project.results()] == [
        "compile b.c",
        "compile lib/shared.c",
        "link b",
    ]

    project.build("--force")
    assert [step["result"] for step in project.steps()] == ["cached"] * 6


def test_a_wheel_build_serves_another_folder(project: Project) -> None:
    two_extensions(project)
    shutil.copytree(project.folder, project.folder.with_name("elsewhere"))
    modules = []
    for result in ("ran", "cached"):
        project.run(*PIP_WHEEL, "--no-build-isolation", ".")
        assert [step["result"] for step in project.steps()] == [result] * 6
        with zipfile.ZipFile(next(project.folder.glob("dist/*.whl"))) as wheel:
            modules.append([wheel.read(name) for name in wheel.namelist() if name.endswith(".so")])
        assert len(modules[-1]) == 2
        assert bytes(project.folder) not in b"".join(modules[-1])
        project.folder = project.folder.with_name("elsewhere")
    assert modules[0] == modules[1]


@pytest.mark.parametrize(
    ("arguments", "setting", "relocated"),
    [
        ("bdist_wheel", "auto", True),
        ("bdist_wheel", "off", False),
        ("build_ext --debug bdist_wheel", "auto", False),
        ("build_ext --inplace", "auto", False),
        ("build_ext --inplace", "on", True),
    ],
)
def test_what_is_relocated(project: Project, arguments: str, setting: str, relocated: bool) -> None:
    # Even pip's folder does not outweigh what the build is for.
    project.folder = project.folder / "pip-req-build-x"
    project.write({"a.c": module("a"), "saggar.toml": f'relocate = "{setting}"'})
    project.setup("Extension('a', ['a.c'])")
    project.run(PYTHON, "setup.py", *arguments.split())
    assert [bool(step["roots"]) for step in project.steps()] == [relocated] * 2


def test_editable_installs_keep_their_paths_and_their_objects(project: Project) -> None:
    project.write({"a.c": module("a")})
    project.setup("Extension('a', ['a.c'], py_limited_api=True)")
    editable = "from setuptools import build_meta; build_meta.build_editable('dist')"
    project.run(PYTHON, "-c", editable)
    assert (project.folder / "a.abi3.so").exists()
    assert project.value("a") == 42
    assert not any(step["roots"] for step in project.steps())
    project.run(PYTHON, "-c", editable)
    assert project.results() == ["link a: ran"]


@pytest.mark.parametrize(("options", "env"), [(["--parallel=1"], "8"), ([], "1")])
def test_job_limits(project: Project, options: list[str], env: str) -> None:
    # A second command beside the first would find the folder taken.
    alone = '#!/bin/sh\nmkdir taken && "$@" && rmdir taken\n'
    project.write({"a.c": module("a"), "b.c": module("b"), "c.c": "", "alone": alone})
    project.setup("Extension('a', ['a.c', 'c.c']), Extension('b', ['b.c'])")
    project.build(*options, MAX_JOBS=env, CC="./alone gcc")
    assert len(project.steps()) == 5


def test_an_optional_extension_may_fail(project: Project) -> None:
    project.write({"bad.c": "#error no such luck\n", "good.c": module("good")})
    project.setup("Extension('bad', ['bad.c'], optional=True), Extension('good', ['good.c'])")
    assert 'building extension "bad" failed' in project.build("--parallel=1")
    assert project.value("good") == 42

    project.write({"good.c": "#error nor here\n"})
    assert 'error: building extension "good" failed' in project.build(code=1)


def test_one_summary_ends_a_failed_build(project: Project) -> None:
    project.write({"a.c": '#include "h.h"', "b.c": '#include "h.h"', "h.h": "#error shared"})
    project.setup("Extension('a', ['a.c']), Extension('b', ['b.c'])")
    output = project.build("--parallel=2", code=1)
    assert output.count("replay: saggar replay") == 1
    assert output.splitlines()[-2].startswith("  the same error in 2 steps")


def test_a_missing_source_is_named(project: Project) -> None:
    project.setup("Extension('a', ['absent.c'])")
    assert "absent.c" in project.build(code=1).rpartition("error: building extension")[2]


def test_a_missing_source_of_an_optional_extension(project: Project) -> None:
    project.write({"good.c": module("good")})
    project.setup("Extension('a', ['absent.c'], optional=True), Extension('good', ['good.c'])")
    assert 'building extension "a" failed' in project.build()
    assert project.value("good") == 42


def test_a_scripts_own_build_extension_sees_each_result(project: Project) -> None:
    project.write({"bad.c": "int x = undeclared;\n", "good.c": module("good"), "probe.c": "?"})
    project.setup(
        "Extension('bad', ['bad.c']), Extension('good', ['good.c'])",
        "Command",
        """
        from setuptools.errors import CompileError
        class Command(saggar.build_ext):
            def build_extension(self, ext):
                try:
                    self.compiler.compile(['probe.c'])
                except CompileError:
                    print('the probe failed')
                try:
                    super().build_extension(ext)
                    print('made', os.path.exists(self.get_ext_fullpath(ext.name)))
                except CompileError as error:
                    assert isinstance(error, saggar.BuildError)
                    print(error.step, error.first_error, error.replay, sep='|')
        """,
    )
    output = project.run(PYTHON, "setup.py", "build_ext")
    assert "the probe failed" in output
    assert "made True" in output
    step, first_error, replay = next(x for x in output.splitlines() if "|saggar" in x).split("|")
    assert step.endswith("/bad.o")
    assert first_error.startswith("bad.c:1:9: error:")
    assert "undeclared" in project.run(project.program, *replay.split()[1:], code=1)


@pytest.mark.parametrize(
    ("function", "change"),
    [
        ("call", "args[0].append('-DN=5'); stock(*args, **kwargs)"),
        ("link", "stock(*args, **kwargs); os.stat(args[2])"),
        ("link_shared_object", "stock(*args, **kwargs); os.stat(args[1])"),
        ("_compile", "stock(*args[:4], [*args[4], '-DN=5'], args[5])"),
    ],
)
def test_a_script_may_wrap_the_compiler(project: Project, function: str, change: str) -> None:
    project.write({"a.c": module("a", "N", "#ifndef N\n#define N 4\n#endif")})
    project.setup(
        "Extension('a', ['a.c'])",
        "Command",
        f"""
        class Command(saggar.build_ext):
            def build_extensions(self):
                stock = self.compiler.{function}
                def own(*args, **kwargs): {change}
                self.compiler.{function} = own
                super().build_extensions()
        """,
    )
    project.build()
    assert project.value("a") == (5 if "-DN=5" in change else 4)
    assert [build["ran"] for build in project.builds()] == [2]


def test_an_extension_that_is_listed_twice(project: Project) -> None:
    project.write({"a.c": module("a")})
    project.setup("Extension('a', ['a.c']), Extension('a', ['a.c'])")
    project.build()
    assert project.value("a") == 42


def test_an_extension_may_link_to_an_earlier_one(project: Project) -> None:
    project.write({"a.c": module("a"), "b.c": ""})
    project.setup(
        "Extension('a', ['a.c'], py_limited_api=True),"
        "Extension('b', ['b.c'], libraries=[':a.abi3.so'], library_dirs=['out'])"
    )
    project.run(PYTHON, "setup.py", "build_ext", "--build-lib=out")
    assert project.steps()[-1]["description"] == "link b"


def test_odd_paths_and_flags_stay_as_they_are(project: Project) -> None:
    project.write({"é $x: |y/a.c": module("a", "sizeof TEXT"), "../up.c": "int up;\n"})
    project.setup(
        """Extension('a', ['é $x: |y/a.c', '../up.c'], define_macros=[('TEXT', '"$HOME; `id`"')])"""
    )
    project.build()
    assert project.value("a") == len("$HOME; `id`") + 1
    assert [step["known"] for step in project.steps()] == [True] * 3


def test_unknown_internals_get_the_stock_build(project: Project) -> None:
    project.write({"a.c": module("a")})
    project.setup(
        "Extension('a', ['a.c'])",
        before="import distutils.ccompiler, subprocess\n"
        "distutils.ccompiler.CCompiler.call = lambda self, words: subprocess.run(words)",
    )
    assert project.build().count("saggar: using the stock build, since") == 1
    assert project.value("a") == 42
    assert project.steps() == []


def test_cython(project: Project) -> None:
    need("Cython")
    project.write({"a.pyx": "value = 7\n"})
    project.setup("Extension('a', ['a.pyx'], extra_compile_args=['-O0'])")
    assert "warning" not in project.build()
    assert project.value("a") == 7
    assert project.results() == ["compile a.c: ran", "link a: ran"]
    assert "Cythonizing" not in project.build()


def test_pybind11_chooses_its_standard(project: Project) -> None:
    need("pybind11")
    project.write({"a.cpp": module("a")})
    project.setup(
        "Pybind11Extension('a', ['a.cpp'])",
        before="from pybind11.setup_helpers import ParallelCompile, Pybind11Extension\n"
        "ParallelCompile().install()",
    )
    project.build()
    assert project.value("a") == 42
    assert " -std=c++" in project.steps()[0]["command"]


def test_a_build_target_as_an_extension(project: Project) -> None:
    project.write(
        {
            "WORKSPACE": "",
            "src/BUILD": 'load("@saggar//:defs.bzl", "py_extension")\n'
            'py_extension(name = "a", srcs = ["a.c"], local_defines = ["N=$(n)"])\n',
            "src/a.c": module("a", "N"),
        }
    )
    project.setup("saggar.TargetExtension('a', '//src:a', defines={'n': '5'})")
    project.build()
    assert project.value("a") == 5

    project.setup("saggar.TargetExtension('a', '//src:absent')")
    assert "//src:absent" in project.build(code=1).splitlines()[-1]


def test_importing_the_package_imports_no_builder(project: Project) -> None:
    script = "import saggar, sys; print(saggar.__file__, {'torch', 'setuptools'} & {*sys.modules})"
    assert project.run(PYTHON, "-c", script) == f"{ROOT}/python/saggar/__init__.py set()\n"
