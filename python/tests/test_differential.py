"""Generated setup scripts, built under `saggar run` and by the stock build."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from project import Project, python_with_torch
from script_generator import Generator, Round, Run, Scenario

FIRST_SEED = int(os.environ.get("SAGGAR_TEST_SEED", 0))
INPUTS = int(
    os.environ.get("SAGGAR_TEST_INPUTS", 500 if os.environ.get("SAGGAR_TEST_LONG") else 16)
)


class Builder:
    """One side of the comparison."""

    def __init__(self, server: subprocess.Popen[str], top: Path) -> None:
        self.server, self.top = server, top
        self.folder, self.log = top / "project", top / "log"

    def clear(self) -> None:
        shutil.rmtree(self.top, ignore_errors=True)
        self.folder.mkdir(parents=True)

    def change(self, files: dict[str, str], touched: list[str], removed: list[str]) -> None:
        # Some versions of setuptools compare whole seconds, so all that is there has to age.
        for path in self.top.rglob("*"):
            os.utime(path, ns=(path.stat().st_mtime_ns - 10**10,) * 2)
        for name, text in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
            (self.folder / name).chmod(0o755)
        for name in (*files, *touched):
            os.utime(self.folder / name, (time.time() - 5,) * 2)
        for name in removed:
            shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / "notes.txt").write_text("")

    def run(self, run: Run) -> int:
        assert self.server.stdin and self.server.stdout
        env = {name: value.format(top=self.top) for name, value in run.env.items()}
        job = {"folder": str(self.folder), "log": str(self.log), "env": env}
        print(json.dumps({**job, "arguments": run.arguments}), file=self.server.stdin, flush=True)
        return int(self.server.stdout.readline())

    def products(self, *, objects_too: bool) -> dict[str, Any]:
        """Return each file that a build left, with what its sources saw if it is a module."""
        found: dict[str, Any] = {}
        for path in self.top.rglob("*"):
            name = str(path.relative_to(self.top)).replace(str(self.top), "TOP")
            if path.is_file() and "/.saggar/" not in name:
                found[name] = None
                if ".so" in path.suffixes or (objects_too and path.suffix == ".o"):
                    content = path.read_bytes()
                    found[name] = re.findall(rb"<<[ -;=?-~]*>>", content), b".debug_info" in content
        return found

    def notes(self, *, in_order: bool) -> list[str]:
        lines = (self.folder / "notes.txt").read_text().splitlines()
        return lines if in_order else sorted(lines)


@contextlib.contextmanager
def builder(project: Project, name: str, *command: str | Path) -> Iterator[Builder]:
    with subprocess.Popen(
        [*command, Path(__file__).with_name("script_server.py")],
        env={**project.env, "PYTHONPATH": ""},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        first = Builder(server, project.folder / f"first-{name}")
        first.clear()
        script = "import setuptools as s; s.setup(ext_modules=[s.Extension('a', ['a.c'])])"
        first.change({"setup.py": script, "a.c": ""}, [], [])
        assert first.run(Run(["install", "--root=root"], {})) == 0, first.log.read_text()
        yield Builder(server, project.folder / name)


def difference(scenario: Scenario, stock: Builder, saggar: Builder) -> str:
    def play(side: Builder, now: Round) -> dict[str, Any]:
        side.change(now.files, now.touched if side is stock else [], now.removed)
        codes = [side.run(run) for run in (now.stock if side is stock else [now.saggar])]
        first = now is scenario.rounds[0]
        seen = {"exit code": codes[-1], **side.products(objects_too=first and scenario.same_order)}
        if now.has_errors and not first:
            # gcc keeps the last object of a source that no longer compiles.
            seen = {name: value for name, value in seen.items() if not name.endswith(".o")}
        if first or (scenario.same_calls and len(now.stock) == 1):
            seen["notes"] = side.notes(in_order=scenario.same_order)
        return seen

    for side in (stock, saggar):
        side.clear()
    for number, now in enumerate(scenario.rounds):
        want, got = play(stock, now), play(saggar, now)
        for key in sorted({*want, *got}):
            if (wanted := want.get(key, "no file")) != (found := got.get(key, "no file")):
                return f"build {number}, {now.saggar}: {key!r} is {found}, not {wanted}"
    return ""


@pytest.mark.parametrize("age", ["new", "old"])
def test_builds_are_the_stock_builds(project: Project, age: str) -> None:
    """Even seeds use the newest setuptools, and odd ones that beside the old torch."""
    python = python_with_torch(age)
    seeds = [s for s in range(FIRST_SEED, FIRST_SEED + INPUTS) if s % 2 == (age == "old")]
    differences = []
    with (
        builder(project, "stock", python) as stock,
        builder(project, "saggar", project.program, "run", python) as saggar,
    ):
        for seed in seeds:
            generator = Generator(seed, outside=age == "new")
            if found := difference(generator.scenario(), stock, saggar):
                differences.append(f"seed {seed} {generator.hooks}, {found}")
                print(differences[-1], flush=True)
                for side in (stock, saggar):
                    side.top.rename(side.top.with_suffix(f".{seed}"))
    assert not differences, f"both trees of each are in {project.folder}"
