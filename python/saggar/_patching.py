"""Replaces attributes of other libraries' classes and modules for a while."""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any

_originals: weakref.WeakKeyDictionary[Callable[..., Any], Callable[..., Any]] = (
    weakref.WeakKeyDictionary()
)


@contextlib.contextmanager
def replaced(target: object, name: str, value: object) -> Iterator[None]:
    """Give one of `target`'s own attributes another value. A later change by others stays."""
    original = vars(target)[name]
    setattr(target, name, value)
    try:
        yield
    finally:
        if vars(target).get(name) is value:
            setattr(target, name, original)


@contextlib.contextmanager
def wrapped(target: object, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Send calls of `target`'s own function, if it has one, to `wrapper(function, ...)`."""
    original = vars(target).get(name)
    if not callable(original):
        yield
        return
    function: Callable[..., Any] = functools.partial(wrapper, original)

    @functools.wraps(original)
    def stand_in(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    _originals[stand_in] = original
    try:
        with replaced(target, name, stand_in):
            yield
    finally:
        # A setup script may have kept the stand-in, inside a wrapper of its own.
        function = original


def unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function that `wrapped` put this one in place of, or else this one."""
    return _originals.get(function, function)
