"""How a build fails."""

from __future__ import annotations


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
