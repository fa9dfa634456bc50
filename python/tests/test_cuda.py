"""CUDA extensions with no set-up, and `saggar doctor --fix`."""

from __future__ import annotations

import re
import sysconfig
from pathlib import Path

import pytest
from project import PYTHON, Project, missing, module, python_with_torch

KERNEL = "__global__ void k(int *p) { *p = 1; }\n"
#: torch's headers would take minutes. These are from the toolkit, and from other wheels.
HEADERS = "#include <cuda_runtime_api.h>\n#include <cuda/version>\n#include <nccl.h>\n"
USES_RUNTIME = HEADERS + "int version() { int v; cudaRuntimeGetVersion(&v); return v; }"


@pytest.fixture
def toolkit() -> Path:
    python_with_torch("new")
    nvcc = next(Path(sysconfig.get_path("purelib")).glob("nvidia/cu*/bin/nvcc"), None)
    if nvcc is None or Path("/usr/local/cuda").exists():
        missing("nvcc from pip, and no other")
    return nvcc.parents[1]


def device_code(project: Project, toolkit: Path, pattern: str) -> list[str]:
    file = next(project.folder.parent.glob(pattern))
    listing = project.run(toolkit / "bin/cuobjdump", "--list-elf", "--list-ptx", file)
    return sorted(re.findall(r"sm_\w+\.\w+$", listing, re.MULTILINE))


def test_a_setup_script_needs_no_variable(project: Project, toolkit: Path) -> None:
    project.write({"a.cpp": module("a", "version()", USES_RUNTIME), "k.cu": KERNEL})
    before = """
        import shutil
        from torch.utils.cpp_extension import CUDA_HOME, BuildExtension, CUDAExtension
        assert shutil.which("nvcc") == os.environ["CUDA_HOME"] + "/bin/nvcc"
        paths = dict(runtime_library_dirs=[CUDA_HOME + "/lib"], libraries=["cublas"])
    """
    project.setup("CUDAExtension('a', ['a.cpp', 'k.cu'], **paths)", "BuildExtension", before)
    output = project.saggar_run(
        PYTHON, "setup.py", "build_ext", "--inplace", CUDA_VISIBLE_DEVICES=""
    )
    assert f"in {toolkit}, since CUDA_HOME is not set" in output
    listed = re.findall(r"torch's own architectures: (.*) (\S+)\+PTX;", output)[0]
    names = [f"sm_{entry.replace('.', '')}" for entry in " ".join(listed).split()]
    assert device_code(project, toolkit, "project/a.*.so") == sorted(
        [f"{names[-1]}.ptx", *(f"{name}.cubin" for name in names)]
    )
    assert project.value("a") // 1000 == int(toolkit.name.removeprefix("cu"))
    home = project.env["SAGGAR_HOME"].encode()
    assert home not in next(project.folder.glob("a.*.so")).read_bytes()


def test_the_package_follows_the_chosen_gpus(project: Project, toolkit: Path) -> None:
    project.write({"a.cpp": module("a"), "k.cu": KERNEL})
    project.setup(
        "CUDAExtension('a', ['a.cpp', 'k.cu'])",
        "saggar.BuildExtension.with_options(use_ninja=False)",
        "from torch.utils.cpp_extension import CUDAExtension",
    )
    project.env["TORCH_CUDA_ARCH_LIST"] = "8.0;9.0"
    project.build(SAGGAR_CUDA_ARCHS="8.9")
    assert device_code(project, toolkit, "project/a.*.so") == ["sm_80.cubin"]
    project.build()
    assert device_code(project, toolkit, "project/a.*.so") == ["sm_80.cubin", "sm_90.cubin"]


def test_load_changes_no_variable_and_the_users_files_win(project: Project, toolkit: Path) -> None:
    project.write(
        {"a.cpp": module("a", "version() + mine() + MINE", f"{USES_RUNTIME} int mine();")}
    )
    project.write({"k.cu": KERNEL, "own/nccl.h": "#define MINE 1000000\n"})
    project.write({"own.cpp": "int mine() { return 2000000; }"})
    project.run("c++", "-fPIC", "-c", "own.cpp")
    project.run("ar", "rc", "own/libnccl.a", "own.o")
    script = """
import os, torch.utils.cpp_extension
before = dict(os.environ)
import saggar
a = saggar.load("a", ["a.cpp", "k.cu"], extra_ldflags=["-lnccl"])
assert dict(os.environ) == before
print("value", a.value // 1000000)
"""
    own = str(project.folder / "own")
    project.env.update(CPATH=own, LIBRARY_PATH=own, SAGGAR_CUDA_ARCHS="9.0")
    assert "value 3" in project.run(PYTHON, "-c", script, CUDA_VISIBLE_DEVICES="")
    assert device_code(project, toolkit, "jit/a/a.so") == ["sm_90.cubin"]


@pytest.mark.parametrize("ninja", [True, False])
def test_a_folder_that_the_script_names_keeps_its_place(
    project: Project, toolkit: Path, ninja: bool
) -> None:
    project.write({"a.cpp": module("a", "version()", USES_RUNTIME)})
    project.write({"later/nccl.h": "#error this one comes second\n"})
    folders = [str(toolkit.parent / "nccl/include"), str(project.folder / "later")]
    project.setup(
        f"CUDAExtension('a', ['a.cpp'], include_dirs={folders})",
        f"saggar.BuildExtension.with_options(use_ninja={ninja})",
        "from torch.utils.cpp_extension import CUDAExtension",
    )
    project.build()
    assert list(project.folder.glob("a.*.so"))


INSTALLER = '#!/bin/sh\necho "installer got: $*"\nexit ${FAIL:-0}\n'


def install_torch(project: Project, cuda: str, installer: str, packages: dict[str, str]) -> None:
    """Lay out a torch that only describes itself, and stand-ins for pip and uv."""
    torch = (
        f"from types import SimpleNamespace as N\n__version__, version = '9', N(cuda='{cuda}')\n"
    )
    torch += "cuda, _C = N(is_available=bool), N(_GLIBCXX_USE_CXX11_ABI=1)\n"
    builder = "import os\nCUDA_HOME = os.environ.get('CUDA_HOME')"
    project.write({"site/torch/__init__.py": torch, "site/torch/utils/cpp_extension.py": builder})
    pip = "import sys\nprint('pip got:', *sys.argv[1:])"
    project.write({"site/pip/__init__.py": "", "site/pip/__main__.py": pip, "bin/uv": INSTALLER})
    project.write({"site/torch-0.dist-info/INSTALLER": installer})
    for name, rest in {"torch": "9", **packages}.items():
        folder = f"site/{name.replace('-', '_')}-0.dist-info"
        project.write({f"{folder}/METADATA": f"Name: {name}\nVersion: {rest}\n"})
    project.run(PYTHON, "-m", "venv", "--without-pip", "env")
    project.env.update(
        PYTHONPATH=str(project.folder / "site"), PATH=f"{project.folder}/bin:/usr/bin"
    )


def doctor(project: Project, *options: str, code: int = 0, **env: str) -> str:
    return project.run(
        project.program, "doctor", "--python=env/bin/python", *options, code=code, **env
    )


def test_fix_installs_one_release_and_nothing_else(project: Project) -> None:
    other = "1\nRequires-Dist: nvidia-nvvm>=99.1.5\nRequires-Dist: nvidia-nvvm<2; extra == 'old'"
    install_torch(project, "99.1", "pip", {"nvidia-cuda-runtime": "99.1.7", "other": other})
    wanted = "--no-deps nvidia-cuda-nvcc==99.1.* nvidia-nvvm==99.1.* nvidia-nvvm>=99.1.5"
    wanted += " nvidia-cuda-crt==99.1.*"
    report = doctor(project)
    assert "remedy: saggar doctor --fix" in report and "got:" not in report
    output = doctor(project, "--fix")
    assert f"pip got: install {wanted} nvidia-cuda-cccl==99.1.*\n" in output
    assert output.index("so this installs") < output.index("pip got")

    project.write({"site/torch-0.dist-info/INSTALLER": "uv\n"})
    project.write({"site/c-0.dist-info/METADATA": "Name: nvidia-cuda-cccl\nVersion: 99.3"})
    output = doctor(project, "--fix", code=1, FAIL="3")
    assert f"got: pip install --python {project.folder}/env/bin/python {wanted}\n" in output
    assert "the installer failed (exit status 3)" in output


def test_fix_mends_wheels_of_two_releases(project: Project) -> None:
    packages = {f"nvidia-cuda-{part}": "99.1.7" for part in ("runtime", "nvcc", "crt", "cccl")}
    install_torch(project, "99.1", "pip", {**packages, "nvidia-nvvm": "99.4.0"})
    nvcc = "#!/bin/sh\necho Cuda compilation tools, release 99.1, V99.1.7\n"
    project.write({"site/nvidia/cu99/bin/nvcc": nvcc})
    output = doctor(project, "--fix", code=1)
    assert "pip got" in output and "nvidia-nvvm is 99.4.0, and has to be of CUDA 99.1" in output
    project.write({"site/nvidia_nvvm-0.dist-info/METADATA": "Name: nvidia_nvvm\nVersion: 99.1.2"})
    assert "nothing is installed, since" in doctor(project, "--fix", code=1)


def test_fix_takes_cuda_12_from_conda(project: Project) -> None:
    install_torch(project, "12.8", "pip", {"nvidia-cuda-runtime-cu12": "12.8.90"})
    project.write({"bin/micromamba": INSTALLER})
    output = doctor(project, "--fix")
    assert f"got: create --yes --prefix {project.folder}/env/opt/cuda-12.8 " in output
    assert " cuda-version=12.8 " in output and "pip got" not in output
    (project.folder / "bin/micromamba").unlink()
    output = doctor(project, "--fix", code=1, PATH=str(project.folder / "bin"))
    assert "pip has no nvcc for this torch" in output
