"""saggar doctor."""

from __future__ import annotations

import json
import sysconfig
from pathlib import Path

from project import PYTHON, Project, missing, python_with_torch


def complaints(project: Project, python: str, code: int, **env: str) -> str:
    """Return each problem with its remedy, a line each."""
    output = project.run(project.program, "doctor", "--json", "--python", python, code=code, **env)
    findings = json.loads(output)["findings"]
    assert all(bool(f["remedy"]) == (f["status"] != "ok") for f in findings)
    return "\n".join(
        f"{f['detail']} => {f['remedy']}" for f in findings if f["status"] == "problem"
    )


def test_only_a_lock_that_nobody_holds_is_stale(project: Project) -> None:
    project.write({"../jit/killed/lock": "", "../jit/busy/lock": ""})
    with open(project.folder / "../jit/busy/lock"):
        found = complaints(project, python_with_torch("old"), 1)
    assert f"rm {project.folder.parent}/jit/killed/lock" in found
    assert "busy" not in found


def test_toolkits_and_architectures(project: Project) -> None:
    python = python_with_torch("new")
    nvcc = next(Path(sysconfig.get_path("purelib")).glob("nvidia/cu*/bin/nvcc"), None)
    if nvcc is None:
        missing("nvcc from pip")
    home = str(nvcc.parents[1])
    assert f"under Saggar, torch uses {home}" in project.run(project.program, "doctor")
    assert f"=> set CUDA_HOME={home}" in complaints(project, python, 1, CUDA_HOME="/absent")
    found = complaints(project, python, 1, CUDA_HOME=home, TORCH_CUDA_ARCH_LIST="5.0;7.5+PTX")
    assert "=> remove it (5.0 in TORCH_CUDA_ARCH_LIST" in found
    assert len(found.splitlines()) == 1


def test_many_jobs_are_no_fault_but_too_little_memory_is(project: Project) -> None:
    def memory(**env: str) -> str:
        output = project.run(project.program, "doctor", "--python=absent", code=1, **env)
        return next(line for line in output.splitlines() if " memory " in line)

    assert memory(SAGGAR_MEMORY="1G").startswith("warning  memory        1G for")
    many = memory(SAGGAR_MEMORY="2.5G", MAX_JOBS="64")
    assert many.startswith("ok") and many.endswith("about 1 will run at once")


def test_a_sound_environment_and_broken_ones(project: Project) -> None:
    project.run(PYTHON, "-m", "venv", "--without-pip", "bare")
    assert complaints(project, "bare/bin/python", 0) == ""
    assert "not installed" in project.run(project.program, "doctor", "--python=bare/bin/python")
    assert "CXX names absent++" in complaints(project, "bare/bin/python", 1, CXX="absent++")
    assert "absent was not found" in complaints(project, "absent", 1)
    assert "does not answer as Python" in complaints(project, "true", 1)

    project.write({"site/torch.py": "raise OSError('libcudnn.so.9: cannot open')"})
    assert "libcudnn.so.9" in complaints(project, "bare/bin/python", 1, PYTHONPATH="site")
