"""How a build fails."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator


class BuildError(RuntimeError):
    """A build failed. The message is the failure summary.

    The attributes are empty if no step was at fault, as when a source is missing.

    Attributes:
        step: the output of the step that failed first.
        command: that step's command.
        first_error: the first error that it printed.
        replay: the command that runs it again, alone.
    """

    def __init__(
        self,
        message: str,
        *,
        step: str = "",
        command: str = "",
        first_error: str = "",
        replay: str = "",
    ) -> None:
        super().__init__(message)
        self.step = step
        self.command = command
        self.first_error = first_error
        self.replay = replay


BuildError.__module__ = "saggar"


def error_class(*, linking: bool = False) -> type[BuildError]:
    """Return a BuildError that is also distutils' error, which setup scripts catch."""
    import distutils.errors

    stock = distutils.errors.LinkError if linking else distutils.errors.CompileError
    return type("BuildError", (BuildError, stock), {"__module__": "saggar"})


def explain(error: Exception, explanation: BuildError) -> Exception:
    """Attach Saggar's account of a failure to the stock build's exception for it."""
    vars(error)["_saggar_explanation"] = explanation
    return error


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Raise a BuildError in place of the stock build's exception for a step that Saggar ran."""
    import distutils.errors

    try:
        yield
    except (distutils.errors.CompileError, distutils.errors.LinkError, RuntimeError) as error:
        # distutils' errors have that of the command as their argument.
        for cause in (error, *error.args):
            if explanation := getattr(cause, "_saggar_explanation", None):
                kind = error_class(linking=isinstance(error, distutils.errors.LinkError))
                raise kind(str(explanation), **vars(explanation)) from None
        raise
