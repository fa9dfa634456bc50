"""Describes this interpreter and its torch, as one line of JSON."""

import importlib.util
import json
import os
import platform
import sys
import sysconfig


# Annotations are quoted, since interpreters too old for Saggar run this too.
def describe_torch() -> "dict[str, object]":
    import torch
    from torch.utils import cpp_extension

    gpus = []
    if torch.cuda.is_available():
        for index in range(torch.cuda.device_count()):
            gpus.append("{}.{}".format(*torch.cuda.get_device_capability(index)))
    return {
        "version": str(torch.__version__),
        "path": os.path.dirname(torch.__file__),
        "cuda": torch.version.cuda or "",
        "cuda_home": cpp_extension.CUDA_HOME or "",
        "cxx11_abi": bool(torch._C._GLIBCXX_USE_CXX11_ABI),
        "gpus": gpus,
        "jit_root": os.environ.get("TORCH_EXTENSIONS_DIR")
        or cpp_extension.get_default_build_root(),
        "waits_on_lock_file": hasattr(cpp_extension, "FileBaton"),
    }


facts: "dict[str, object]" = {
    "path": sys.executable,
    "version": platform.python_version(),
    "supported": sys.version_info >= (3, 9),
    "include": sysconfig.get_paths()["include"],
    "setuptools": importlib.util.find_spec("setuptools") is not None,
}
if importlib.util.find_spec("torch"):
    try:
        facts["torch"] = describe_torch()
    except Exception as error:
        facts["torch_error"] = f"{type(error).__name__}: {error}"
print("\nsaggar:" + json.dumps(facts))
