"""Replaces attributes of other libraries' objects for a while."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

_ABSENT = object()


@contextlib.contextmanager
def replaced(target: object, **functions: Callable[..., Any]) -> Iterator[None]:
    """Give `target` these functions in place of those that it has by the same names."""
    with contextlib.ExitStack() as stack:
        for name, function in functions.items():
            if hasattr(target, name):
                stack.enter_context(_replaced(target, name, function))
        yield


@contextlib.contextmanager
def _replaced(target: object, name: str, function: Callable[..., Any]) -> Iterator[None]:
    original, own = getattr(target, name), vars(target).get(name, _ABSENT)

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    setattr(target, name, stand_in)
    try:
        yield
    finally:
        # A setup script may have kept the stand-in, inside a wrapper of its own.
        function = original
        if vars(target).get(name) is stand_in:
            if own is _ABSENT:
                delattr(target, name)
            else:
                setattr(target, name, own)
