"""Describes this interpreter and its packages, as one line of JSON."""

import importlib.util
import json
import os
import re
import sys
import sysconfig

WINDOWS = os.name == "nt"

# The answer holds until one of these changes.
files = [sys.executable, os.path.join(sys.prefix, "pyvenv.cfg"), *sys.path]


def package(name: str) -> "str | None":
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        return None
    files.append(spec.origin)
    return os.path.dirname(spec.origin)


def python() -> dict[str, object]:
    paths = sysconfig.get_paths()
    library: dict[str, object] = {"include_dirs": sorted({paths["include"], paths["platinclude"]})}
    if WINDOWS:
        name = "python" + sysconfig.get_config_var("py_version_nodot")
        if sysconfig.get_config_var("Py_GIL_DISABLED"):
            name += "t"
            library["defines"] = ["Py_GIL_DISABLED=1"]
        library["libraries"] = [os.path.join(sys.base_prefix, "libs", name + ".lib")]
    return library


def embedded_python() -> dict[str, object]:
    """What a program that holds the interpreter links, besides python()'s."""
    if WINDOWS:
        return {}
    config = sysconfig.get_config_vars()
    if config.get("PYTHONFRAMEWORK"):
        return {"libraries": [os.path.join(config["PYTHONFRAMEWORKPREFIX"], config["LDLIBRARY"])]}
    if config.get("Py_ENABLE_SHARED"):
        folder = config["LIBDIR"]
        return {"libraries": [os.path.join(folder, config["LDLIBRARY"])], "run_paths": [folder]}
    flags = " ".join(config.get(name) or "" for name in ("LIBS", "SYSLIBS", "LINKFORSHARED"))
    archive = os.path.join(config.get("LIBPL") or "", config.get("LIBRARY") or "")
    return {"libraries": [archive], "link_flags": flags.split()}


def abi_defines(builder: str) -> list[str]:
    """Importing torch takes seconds, and only old versions need it."""
    if "_GLIBCXX_USE_CXX11_ABI" not in builder:
        return []
    import torch

    defines = [f"_GLIBCXX_USE_CXX11_ABI={int(torch._C._GLIBCXX_USE_CXX11_ABI)}"]
    for name in ("COMPILER_TYPE", "STDLIB", "BUILD_ABI"):
        value = getattr(torch._C, "_PYBIND11_" + name, None)
        if value is not None and not WINDOWS:
            defines.append(f'PYBIND11_{name}="{value}"')
    return defines


def torch_libraries(root: str) -> dict[str, dict[str, object]]:
    lib = os.path.join(root, "lib")
    form = {"win32": "{}.lib", "darwin": "lib{}.dylib"}.get(sys.platform, "lib{}.so")

    def linked(*names: str) -> dict[str, object]:
        paths = [os.path.join(lib, form.format(name)) for name in names]
        return {"libraries": paths, "run_paths": [lib]}

    files.append(os.path.join(root, "utils", "cpp_extension.py"))
    with open(files[-1], encoding="utf-8") as source:
        builder = source.read()
    include = os.path.join(root, "include")
    return {
        "torch": dict(
            linked("torch", "torch_cpu", "c10"),
            include_dirs=[include, os.path.join(include, "torch", "csrc", "api", "include")],
            defines=abi_defines(builder),
            standard=max(re.findall(r"std[=:](c\+\+\d\d)", builder), default=""),
        ),
        "torch_python": dict(linked("torch_python"), defines=["TORCH_API_INCLUDE_EXTENSION_H"]),
        "torch_cuda": linked("torch_cuda", "c10_cuda"),
    }


libraries = {"python": python(), "python_embed": embedded_python()}
torch_root = package("torch")
# torch carries a copy of pybind11, which serves if there is no other.
pybind11_root = package("pybind11") or torch_root
if pybind11_root:
    libraries["pybind11"] = {"include_dirs": [os.path.join(pybind11_root, "include")]}
if torch_root and "torch" in sys.argv:
    libraries.update(torch_libraries(torch_root))

suffix = sysconfig.get_config_var("EXT_SUFFIX")
print("\nsaggar:" + json.dumps({"suffix": suffix, "libraries": libraries, "files": files}))
