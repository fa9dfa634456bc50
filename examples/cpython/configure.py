"""Write a build.ninja for the Python that runs this script."""

import os
import shlex
import sys
import sysconfig
from pathlib import Path


def escape(text: str) -> str:
    return text.replace("$", "$$")


compiler = escape(os.environ.get("CXX", "c++"))
headers = escape(shlex.quote(sysconfig.get_path("include")))
link_flags = "-bundle -undefined dynamic_lookup" if sys.platform == "darwin" else "-shared"

Path(__file__).with_name("build.ninja").write_text(
    f"""\
builddir = build

rule compile
  command = {compiler} -O2 -fPIC -isystem {headers} -MMD -MF $out.d -c $in -o $out
  description = compile $in
  depfile = $out.d
  deps = gcc

rule link
  command = {compiler} {link_flags} $in -o $out
  description = link $out

build build/primes.o: compile primes.cpp
build build/sieve.o: compile sieve.cpp
build primes{sysconfig.get_config_var("EXT_SUFFIX")}: link build/primes.o build/sieve.o
""",
    encoding="utf-8",
)
