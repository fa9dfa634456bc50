"""Steps, written as a ninja manifest."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path


class Manifest:
    """The steps of one build. It and the build's state are kept in `folder`."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._lines = [
            "pipe = |",
            f"builddir = {_text(folder)}",
            "rule compile\n  command = $line",
            "rule link\n  command = $line",
        ]

    def add(
        self,
        rule: str,
        commands: Sequence[Sequence[str]],
        output: str,
        inputs: Iterable[str],
        *,
        implicit: Iterable[str],
        description: str,
    ) -> None:
        """Add a step that runs `commands` in turn."""
        line = " && ".join(map(shlex.join, commands))
        if "\n" in line or "\r" in line:
            # A manifest has no way to write these.
            line = shlex.join(["/bin/sh", self._store(line, ".sh")])
        self._lines += [
            f"build {_path(output)}: {rule} {_paths(inputs)} | {_paths(implicit)}",
            f"  line = {_text(line)}",
            f"  description = {_text(description)}",
        ]

    def include(
        self, text: str, directory: str, implicit: Iterable[str], descriptions: dict[str, str]
    ) -> None:
        """Add the steps of a manifest whose paths are absolute, to run in `directory`.

        Each gets the `implicit` inputs, and the description that its output has, if any.
        """
        enter = f"cd {_text(shlex.quote(directory))} && "
        text = re.sub(r"(?m)^ +command = ", lambda match: match[0] + enter, text)

        def extend(match: re.Match[str]) -> str:
            output = os.path.abspath(match[1].replace("$ ", " "))
            description = descriptions.get(output, f"link {os.path.basename(output)}")
            return f"{match[0]} | {_paths(implicit)}\n  description = {_text(description)}"

        text = re.sub(r"(?m)^build (.*?): .*", extend, text)
        self._lines.append(f"subninja {_path(self._store(text, '.ninja'))}")

    def write(self) -> str:
        """Write the manifest, and return its path."""
        return self._write("build.ninja", "\n".join(self._lines))

    def _store(self, text: str, suffix: str) -> str:
        return self._write(hashlib.sha256(os.fsencode(text)).hexdigest()[:16] + suffix, text)

    def _write(self, name: str, text: str) -> str:
        path, content = self._folder / name, os.fsencode(text + "\n")
        if not path.is_file() or path.read_bytes() != content:
            self._folder.mkdir(parents=True, exist_ok=True)
            # Another build of the same tree may be reading it.
            temporary = path.with_name(f"{name}.{os.getpid()}")
            temporary.write_bytes(content)
            temporary.replace(path)
        return str(path)


def _text(text: str) -> str:
    return text.replace("$", "$$")


def _path(path: str) -> str:
    return re.sub(r"[$ :]", r"$\g<0>", path).replace("|", "${pipe}")


def _paths(paths: Iterable[str]) -> str:
    return " ".join(map(_path, paths))
