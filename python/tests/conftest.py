"""The tests run setup scripts and installers as users do, with the real program."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

import pytest
from project import ROOT, Project


@pytest.fixture(scope="session")
def program() -> Path:
    if other := os.environ.get("SAGGAR_TEST_PROGRAM"):
        return Path(other).absolute()
    folder = ROOT / ".tools" / "bin"
    build = ["go", "build", "-ldflags=-s -w", "-o", f"{folder}/", "./cmd/saggar"]
    subprocess.run(build, cwd=ROOT, env=dict(os.environ, CGO_ENABLED="0"), check=True)
    return folder / "saggar"


@pytest.fixture
def project(tmp_path: Path, program: Path) -> Project:
    return Project(tmp_path / "project", program)
