"""The lock that `load` and the builds of a setup script hold."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

import pytest
from project import PYTHON, ROOT

#: No process has a working flock, and with ELSEWHERE none can see another.
PRELUDE = """
import fcntl, os, sys
from saggar import _lock
fcntl.flock = fcntl.lockf = None
if os.environ["ELSEWHERE"]:
    _lock._machine = lambda: f"node{os.getpid()}"
folder = sys.argv[1]
"""


def start(script: str, folder: Path, elsewhere: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [PYTHON, "-c", PRELUDE + script, folder],
        env=dict(os.environ, PYTHONPATH=str(ROOT / "python"), ELSEWHERE=elsewhere),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


@pytest.mark.parametrize("elsewhere", ["", "yes"])
def test_one_process_at_a_time_holds_it(tmp_path: Path, elsewhere: str) -> None:
    script = """
for _ in range(20):
    with _lock.locked(folder):
        with open(folder + "/count") as file:
            count = int(file.read())
        with open(folder + "/count", "w") as file:
            os.sched_yield()
            file.write(str(count + 1))
"""
    (tmp_path / "count").write_text("0")
    for process in [start(script, tmp_path, elsewhere) for _ in range(4)]:
        process.communicate()
        assert process.returncode == 0
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("count", "80")]


@pytest.mark.parametrize(("elsewhere", "silence"), [("", "float('inf')"), ("yes", "0.2")])
def test_a_killed_holder_blocks_nobody(tmp_path: Path, elsewhere: str, silence: str) -> None:
    with start("with _lock.locked(folder): print(flush=True); input()", tmp_path, elsewhere) as old:
        assert old.stdout is not None
        old.stdout.readline()
        # Nobody has waited for it yet.
        old.kill()
        script = f"_lock.SILENCE = {silence}\nwith _lock.locked(folder): print('held')"
        with start(script, tmp_path, elsewhere) as new:
            assert new.communicate(timeout=100)[0] == b"held\n"
