"""Imports the extension and runs its operator, on the GPU if there is one."""

import importlib

import torch

importlib.import_module("saxpy")  # after torch, whose libraries it needs

device = "cuda" if torch.cuda.is_available() else "cpu"
x = torch.tensor([1.0, 2.0, 3.0], device=device)
print(device, torch.ops.saxpy.saxpy(2.0, x, torch.ones_like(x)).tolist())
