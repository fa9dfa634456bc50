"""Builds the Go program into the wheel."""

from __future__ import annotations

import os
import shutil
import subprocess
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The program is static, so each tag is the oldest system that Go supports.
PLATFORMS = {
    "linux/amd64": "manylinux_2_17_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


class ProgramHook(BuildHookInterface):  # type: ignore[type-arg]
    """Adds the program as a script, for the system that GOOS and GOARCH name."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise SystemExit("building Saggar needs Go on PATH: see https://go.dev/dl")
        system, processor = self._go("env", "GOOS", "GOARCH").split()
        name = "saggar.exe" if system == "windows" else "saggar"
        self._folder = tempfile.TemporaryDirectory()
        program = os.path.join(self._folder.name, name)
        # The user's own flags come last, and so win.
        flags = f"-trimpath -buildvcs=false {self._go('env', 'GOFLAGS').strip()}"
        self._go("build", "-ldflags=-s -w", "-o", program, "./cmd/saggar", GOFLAGS=flags)
        native = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        platform = PLATFORMS.get(f"{system}/{processor}", native)
        if "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or ""):
            platform = platform.replace("manylinux_2_17", "musllinux_1_1")
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False
        build_data["shared_scripts"][program] = name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()

    def _go(self, *arguments: str, **variables: str) -> str:
        env = dict(os.environ, CGO_ENABLED="0", **variables)
        return subprocess.check_output(["go", *arguments], cwd=self.root, env=env, text=True)
