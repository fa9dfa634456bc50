"""Runs setup scripts, each in a fork of one process, since importing setuptools is slow.

Each line of input is a job as JSON, and is answered with the script's exit code.
"""

from __future__ import annotations

import functools
import gc
import importlib.metadata
import json
import os
import runpy
import sys
import traceback
from typing import Any


def run(job: dict[str, Any]) -> int:
    os.chdir(job["folder"])
    os.environ.update(job["env"])
    sys.argv = ["setup.py", *job["arguments"]]
    log = os.open(job["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(log, stream)
    try:
        runpy.run_path("setup.py", run_name="__main__")
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def serve() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    # Most of a small script's time goes on searching the installed packages for plugins.
    metadata: Any = importlib.metadata
    metadata.entry_points = functools.cache(metadata.entry_points)
    # The first job runs here, so that the others find all that it imports.
    print(run(json.loads(input())), file=answers)
    gc.freeze()
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            os._exit(run(json.loads(line)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=answers)


if __name__ == "__main__":
    serve()
