"""Makes small C projects with setup scripts, and series of edits and builds for them."""

from __future__ import annotations

import random
import textwrap
from dataclasses import dataclass, field

#: Each object and module holds a text with the macros that each of its sources saw.
SOURCE = """\
#include "{header}"
#if __has_include("config.h")
#include "config.h"
#endif
#if __has_include(<searched.h>)
#include <searched.h>
#endif
#define TEXT(...) #__VA_ARGS__
#define SHOW(...) TEXT(__VA_ARGS__)
const char mark{number}[] =
  "<<{number}.{version} " SHOW(HEADER OPTION FLAG OWN HOOK CONFIG PLACE) ">>";
"""

SCRIPT = """\
import contextlib, functools, glob, os, shutil, subprocess, threading
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError
import distutils.ccompiler, distutils.spawn, distutils.unixccompiler
from distutils.ccompiler import CCompiler
from distutils.unixccompiler import UnixCCompiler

TOP, START = os.getcwd(), "call" if hasattr(CCompiler, "call") else "spawn"

def note(*words):
    with open(os.path.join(TOP, "notes.txt"), "a") as file:
        print(*words, file=file)

def marks(path):
    return os.path.exists(path) and open(path, "rb").read().count(b">>" + bytes(1))

def patch(owner, name):
    def install(hook):
        stock = getattr(owner, name)
        setattr(owner, name, functools.wraps(stock)(lambda *a, **k: hook(stock, *a, **k)))
    return install

Build = build_ext
{hooks}
setup(name="demo", version="1", py_modules=[], cmdclass=dict(build_ext=Build), ext_modules=[
{extensions}
])
"""


def _method(name: str, body: str) -> str:
    arguments = "self, ext" if name in ("build_extension", "get_libraries") else "self"
    body = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
    return f"class Build(Build):\n    def {name}({arguments}):\n{body}\n"


def _wrapper(place: str, name: str, body: str) -> str:
    """Wrap one of the compiler's methods: on the object, on its class, or in a subclass."""
    body = textwrap.indent(textwrap.dedent(body).strip(), " " * 4)
    hook = f"def hook(stock, *a, **k):\n{body}\n"
    unbound = "lambda stock, self, *a, **k: hook(functools.partial(stock, self), *a, **k)"
    if place == "class":
        return f"def install():\n{textwrap.indent(hook, '    ')}" + (
            f"    patch(UnixCCompiler, {name})({unbound})\ninstall()\n"
        )
    install = {
        "object": f"patch(self.compiler, {name})(hook)",
        "late class": f"patch(type(self.compiler), {name})({unbound})",
        "subclass": "self.compiler.__class__ = type('Own', (type(self.compiler),), {})\n"
        f"patch(type(self.compiler), {name})({unbound})",
    }[place]
    return _method("build_extensions", f"{hook}{install}\nsuper().build_extensions()")


#: Wrappers of a compiler's method. Those in the second table change what threads share.
WRAPPERS = {
    "retry": (
        "'_compile'",
        """
        try: stock(*a[:4], [*a[4], "-mno-such-cpu"], a[5])
        except CompileError: stock(*a[:4], [*a[4], "-DHOOK=1"], a[5])
        """,
    ),
    "read object": ("'_compile'", "stock(*a, **k); note(marks(a[0]))"),
    "read objects": ("'compile'", "made = stock(*a, **k); note(*map(marks, made)); return made"),
    "read before link": ("'link'", "note(*map(marks, a[1])); stock(*a, **k)"),
    "read module": ("'link_shared_object'", "stock(*a, **k); note(marks(a[1]))"),
    "copy module": ("'link'", "stock(*a, **k); shutil.copy(a[2], a[2] + '.copy')"),
    "add a flag": ("START", "stock([*a[0], '-DHOOK=2'], **k)"),
    "catch the command": (
        "START",
        """
        try: stock([*a[0], "-mno-such-cpu"], **k)
        except Exception as error: note(type(error).__name__); stock(*a, **k)
        """,
    ),
    "own environment": ("START", "stock(*a, env=dict(os.environ, CPATH='two'))"),
    "retry link": (
        "'link_shared_object'",
        """
        try: stock(*a, **dict(k, libraries=["absent"]))
        except LinkError: stock(*a, **k)
        """,
    ),
    "own folder": (
        "'compile'",
        "return stock(*a, **dict(k, output_dir=os.path.join(k['output_dir'], k['macros'][0][1])))",
    ),
    "a thread for each source": (
        "'compile'",
        """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor() as pool:
            made = [pool.submit(stock, [source], **k) for source in a[0]]
        return [future.result()[0] for future in made]
        """,
    ),
}
SHARED_WRAPPERS = {
    "header for each extension": (
        "'compile'",
        """
        with open("config.h", "w") as file: file.write("#define CONFIG " + k["macros"][0][1])
        return stock(*a, **k)
        """,
    ),
    "header for each source": (
        "'_compile'",
        """
        with open("config.h", "w") as file: file.write("#define CONFIG %d" % ord(a[1][-3]))
        try: stock(*a, **k)
        finally: os.remove("config.h")
        """,
    ),
    "variable": (
        "'compile'",
        """
        os.environ["CPATH"] = "one" if k["macros"][0][1] == "0" else "two"
        try: return stock(*a, **k)
        finally: del os.environ["CPATH"]
        """,
    ),
    "other folder": (
        "'_compile'",
        """
        paths = [os.path.abspath(path) for path in a[:2]]
        os.chdir("one")
        try: stock(*paths, a[2], [*a[3], "-I."], *a[4:])
        finally: os.chdir(TOP)
        """,
    ),
}
HOOKS = {
    "fall back": _method(
        "build_extension",
        """
        try: super().build_extension(ext)
        except (CompileError, LinkError) as error: note(ext.name, type(error).__name__)
        note(ext.name, marks(self.get_ext_fullpath(ext.name)))
        """,
    ),
    "go on after all": _method(
        "run",
        """
        try: super().run()
        except (CompileError, LinkError) as error: note(type(error).__name__)
        """,
    ),
    "own loop": _method("build_extensions", "for e in self.extensions: self.build_extension(e)"),
    "probe": _method(
        "build_extensions",
        """
        note(self.compiler.has_function("no_such_function"))
        super().build_extensions()
        """,
    ),
    "look in passing": _method(
        "get_libraries",
        """
        folder = self.compiler.object_filenames(ext.sources, output_dir=self.build_temp)
        note(*map(marks, folder))
        return super().get_libraries(ext)
        """,
    ),
}
SHARED_HOOKS = {
    "patched module": textwrap.dedent(
        """
        @patch(os, "makedirs")
        def hook(stock, name, *a, **k):
            if "lib" in os.path.basename(name) and "root" not in os.path.relpath(name):
                note("objects:", len(glob.glob("build/**/*.o", recursive=True)) > 0)
            return stock(name, *a, **k)
        """
    ),
    "reuse an object": _method(
        "build_extensions",
        """
        first, last = self.extensions[0], self.extensions[-1]
        if first.sources[0] not in last.sources:
            names = self.compiler.object_filenames
            last.extra_objects = names(first.sources[:1], output_dir=self.build_temp)
            last.depends += [first.sources[0], "a.h", "b.h"]
        super().build_extensions()
        """,
    ),
    "patched subprocess": textwrap.dedent(
        """
        @patch(subprocess.Popen, "__init__")
        def hook(stock, self, words, *a, **k):
            stock(self, [*words, "-DHOOK=3"] if "-c" in words else words, *a, **k)
        """
    ),
}
THREADS = _method(
    "build_extensions",
    """
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(int(os.environ["THREADS"])) as pool:
        builds = [pool.submit(self.build_extension, ext) for ext in self.extensions]
    for build in builds: build.result()
    """,
)
NAMES = ["a.c", "bb.c", "sub/a.c", "sub/ccc.c", "d d.c", "e$:|#'.c", "f\n.c", "é.c"]


@dataclass
class Run:
    arguments: list[str]
    env: dict[str, str]


@dataclass
class Round:
    """Some edits, and then a build."""

    files: dict[str, str]
    saggar: Run
    stock: list[Run]
    has_errors: bool
    #: Sources that the stock build must find new, since it misses the edit of their header.
    touched: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


@dataclass
class Scenario:
    rounds: list[Round]
    #: Whether the two builds must call the hooks equally often, and in one order.
    same_calls: bool
    same_order: bool


class Generator:
    def __init__(self, seed: int, *, outside: bool) -> None:
        """With `outside`, a source may lie above the project. An old setuptools fails on that."""
        self.random = random.Random(seed)
        self.threads = self.random.choice(["", "", "", "", "option", "script"])
        self.names = self.random.sample(NAMES + ["../up.c"] * outside, self.random.randint(2, 3))
        self.headers = {name: self.random.choice(["a.h", "b.h"]) for name in self.names}
        count = self.random.choice([1, 2, 2, 2, 3])
        self.sources = [
            self.random.sample(self.names, self.random.choice([1, 1, 2])) for _ in range(count)
        ]
        self.used = [name for sources in self.sources for name in sources]
        self.hooks: list[str] = []
        self.version = 0
        #: The sources and links that fail by now.
        self.broken: set[str] = set()
        self.launcher = self.random.choice(["", "", "", "", "env", "../launcher"])
        self.depends = self.random.choice(["[]", "[]", "[]", "['a.h', 'b.h']", "['absent.h']"])
        # The stock build's threads would race for a shared source's object.
        self.racy = bool(self.threads) and len({*self.used}) < len(self.used)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def scenario(self) -> Scenario:
        files = {"setup.py": self.script(), "../launcher": '#!/bin/sh\nexec "$@"\n'}
        files.update({f"{n}/searched.h": f"#define PLACE {n}\n" for n in ("one", "two")})
        for name in ("a.h", "b.h", *self.names):
            files.update(self.edit(name, broken=name in self.used and self.chance(0.1)))
        options, env = self.options()
        rounds = [self.round(files, options, env)]
        for _ in range(self.random.choice([0, 1, 1, 2])):
            kind = self.random.choice(["source", "header", "header", "none", "force", "clean"])
            if kind == "force":
                options, env = self.options()
            rounds.append(self.round(self.edits(kind), options, env, force=kind == "force"))
            rounds[-1].removed = ["build"] * (kind == "clean")
            if kind == "force" and self.broken:
                break
        if self.chance(0.4):
            rounds.append(self.without_options(rounds[-1]))
        writes_header = any(hook.startswith("header for") for hook in self.hooks)
        return Scenario(rounds, not writes_header, not self.threads and not self.pooled())

    def pooled(self) -> bool:
        return "a thread for each source" in self.hooks

    def script(self) -> str:
        wrappers = WRAPPERS if self.threads else {**WRAPPERS, **SHARED_WRAPPERS}
        hooks = HOOKS if self.threads else {**HOOKS, **SHARED_HOOKS}
        self.hooks = self.random.sample([*wrappers, *hooks], self.random.choice([0, 1, 1, 1, 2, 3]))
        if self.pooled() and self.racy:
            # Nothing says which extension a pool's thread serves, so the race is Saggar's too.
            self.hooks.remove("a thread for each source")
        if self.pooled():
            self.hooks = [hook for hook in self.hooks if hook not in SHARED_WRAPPERS]
        places = ["object", "object", "class", "late class", "subclass"]
        parts = [THREADS] * (self.threads == "script") + [
            hooks.get(hook) or _wrapper(self.random.choice(places), *wrappers[hook])
            for hook in self.hooks
        ]
        extensions = []
        for i, sources in enumerate(self.sources):
            paths = [f"os.path.abspath({s!r})" if "ccc" in s else repr(s) for s in sources]
            optional, bad_link = self.chance(0.2), not self.racy and self.chance(0.05)
            self.broken.update([f"link {i}"] * bad_link)
            extensions.append(
                f"    Extension('m{i}', [{', '.join(paths)}], optional={optional},"
                f" define_macros=[('OWN', '{self.random.choice([0, i])}')], include_dirs=[TOP],"
                f" depends={self.depends}, libraries={['absent'] * bad_link},"
                " extra_link_args=['-nostdlib']),"
            )
        return SCRIPT.format(hooks="\n".join(parts), extensions="\n".join(extensions))

    def edit(self, name: str, *, broken: bool = False) -> dict[str, str]:
        self.version += 1
        if name.endswith(".h"):
            return {name: f"#define HEADER {self.version}\n"}
        broken = broken and not self.racy
        (self.broken.add if broken else self.broken.discard)(name)
        number, header = self.names.index(name), self.headers[name]
        text = SOURCE.format(number=number, version=self.version, header=header)
        return {name: text + "#error broken\n" * broken}

    def edits(self, kind: str) -> dict[str, str]:
        if kind == "source":
            name = self.random.choice(sorted(self.broken & {*self.used}) or self.used)
            may_break = name not in self.broken and "reuse an object" not in self.hooks
            return self.edit(name, broken=may_break and self.chance(0.3))
        return self.edit(self.random.choice(["a.h", "b.h"])) if kind == "header" else {}

    def options(self) -> tuple[list[str], dict[str, str]]:
        options = [option for option in ("--inplace", "--debug") if self.chance(0.25)]
        options += [f"-DOPTION{self.random.choice(['', '', '2'])}"] * self.chance(0.5)
        flags = {"CPPFLAGS": f"-DFLAG={self.random.randint(1, 3)}"} if self.chance(0.3) else {}
        return options, flags

    def run(self, arguments: list[str], env: dict[str, str], *, stock: bool) -> Run:
        serial = stock and self.racy
        if self.threads == "option" and not serial and arguments[0] != "install":
            arguments = [*arguments, "--parallel=3"]
        launcher = self.launcher.replace("..", "{top}")
        always = {"CC": f"{launcher} gcc".strip(), "CFLAGS": "-O0", "THREADS": "31"[serial]}
        return Run(arguments, {**always, **env})

    def round(
        self, files: dict[str, str], options: list[str], env: dict[str, str], force: bool = False
    ) -> Round:
        arguments = ["build_ext", *options, *["--force"] * force]
        saggar, stock = (self.run(arguments, env, stock=stock) for stock in (False, True))
        tracked = not self.launcher and "patched subprocess" not in self.hooks
        touched = [name for name in self.used if self.headers[name] in files and tracked]
        return Round(files, saggar, [stock], bool(self.broken), touched)

    def without_options(self, last: Round) -> Round:
        """End with a command that has no options. What it does not rebuild keeps those it had."""
        arguments = self.random.choice([["install", "--root=root"], ["build"], ["build_ext"]])
        kinds = ["none", "source", *["header"] * (self.depends == "[]" and not self.broken)]
        kind = self.random.choice(kinds[: 2 if "reuse an object" in self.hooks else 3])
        final = self.round(self.edits(kind), [], {})
        final.saggar, bare = (self.run(arguments, {}, stock=stock) for stock in (False, True))
        again = [word for word in last.stock[0].arguments if word not in ("--force", "--inplace")]
        final.stock = [*[Run(again, last.stock[0].env)] * bool(final.touched), bare]
        return final
