"""Compile blend.cpp just in time, and use it."""

from pathlib import Path

import torch
from torch.utils.cpp_extension import load

module = load("blend", [str(Path(__file__).with_name("blend.cpp"))])
print(module.blend(torch.zeros(3), torch.full((3,), 8.0), 0.25).tolist())
