"""What `saggar run` puts on PYTHONPATH. Any version of Python may read this file."""

import os
import sys


def _start():
    # type: () -> None
    here = os.path.dirname(os.path.abspath(__file__))
    try:
        if sys.version_info >= (3, 9) and "SAGGAR_RUN_NINJA" in os.environ:
            __import__("_saggar_hook").install(here)
    finally:
        sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]

    # This file shadows any other of its name, and pip's isolation is one.
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


_start()
