"""Finds the Saggar program, and has it build."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ._errors import BuildError


def find() -> str:
    """Return the program that was installed with this package, or else the one on PATH."""
    if os.environ.get("SAGGAR_PROGRAM"):
        return os.environ["SAGGAR_PROGRAM"]
    # Installers put programs at most this far above packages, whatever their scheme.
    above = list(Path(__file__).absolute().parents)[1:5]
    folders = [str(parent / name) for parent in above for name in ("bin", "Scripts")]
    folders += [sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]
    program = shutil.which("saggar", path=os.pathsep.join(folders))
    if program is None:
        raise BuildError("the saggar program is missing; install the saggar package again")
    return program


def say(line: str) -> None:
    """Tell the user something, as the program does."""
    print(f"saggar: {line}", file=sys.stderr, flush=True)
    # An installer may hide that.
    if not os.isatty(2):
        relay(notice=f"saggar: {line}")


def relay(**message: str) -> None:
    """Write to `saggar run`, if there is one. It reads the file that its variable ends with."""
    path = os.environ.get("SAGGAR_RUN", "").split(":", 2)[-1]
    # The line is written at once, so that those of several processes do not mix.
    with contextlib.suppress(OSError), open(os.open(path, os.O_WRONLY | os.O_APPEND), "wb") as file:
        file.write(json.dumps(message).encode() + b"\n")


class Outcome(NamedTuple):
    """How a build ended."""

    exit_code: int
    #: What the program printed, if that was kept from the user.
    printed: str
    details: dict[str, Any]

    @property
    def failures(self) -> list[dict[str, str]]:
        return self.details.get("failures") or []

    def error(
        self,
        heading: str,
        failure: dict[str, str] | None = None,
        kind: type[BuildError] = BuildError,
    ) -> BuildError:
        """Describe `failure`, or else the first one."""
        failure = failure or next(iter(self.failures), None)
        if failure is None:
            cause = self.printed.strip() or f"saggar exited with code {self.exit_code}"
            return kind(f"{heading}: {self.details.get('error') or cause}")
        # The summary of all leads with the first.
        summary = (self.details if failure is self.failures[0] else failure)["summary"]
        return kind(
            f"{heading}\n{summary}".rstrip(),
            step=failure["output"],
            command=failure["command"],
            first_error=failure["first_error"],
            replay=failure["replay"],
        )


def build(arguments: Sequence[str], *, jobs: int | None = None, quiet: bool = False) -> Outcome:
    """Run `saggar build`. A quiet build shows only its notices."""
    if jobs is None and os.environ.get("MAX_JOBS", "").isdecimal():
        jobs = int(os.environ["MAX_JOBS"])
    env = dict(os.environ, SAGGAR_PYTHON=sys.executable)
    target = sysconfig.get_config_var("MACOSX_DEPLOYMENT_TARGET")
    if target:
        env.setdefault("MACOSX_DEPLOYMENT_TARGET", str(target))
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    with tempfile.TemporaryDirectory(prefix="saggar-") as folder:
        report = Path(folder, "outcome.json")
        command = [find(), "build", f"--outcome={report}"]
        if jobs is not None:
            command.append(f"--jobs={jobs}")
        exit_code, printed = _run([*command, *arguments], env, quiet)
        try:
            details = json.loads(report.read_bytes())
        except (OSError, ValueError):
            details = {}
    # `saggar run` has shown them already.
    if quiet and "SAGGAR_RUN" not in env:
        for notice in details.get("notices") or []:
            print(notice, file=sys.stderr)
    return Outcome(exit_code, printed, details)


def _run(command: list[str], env: dict[str, str], quiet: bool) -> tuple[int, str]:
    output = subprocess.PIPE if quiet else None
    with subprocess.Popen(command, env=env, stdout=output, stderr=subprocess.STDOUT) as process:
        try:
            printed = process.communicate()[0] or b""
        except BaseException:
            # Unlike the kill that subprocess.run sends, this lets it finish its record.
            process.terminate()
            process.wait()
            raise
    return process.returncode, printed.decode(errors="replace")
